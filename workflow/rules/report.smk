# From finished runs to the report. The Snakefile's last rule, `results`, copies it to results/.


rule describe:
    """Measures lengths, flat trees and round-trip BLEU. Writes artifacts/describe/report.json."""
    input:
        words=made_by("split", "tokenize"),
        subwords=made_by("apply_bpe", "encode"),
        trees=made_by("merge", "parse"),
        overlap_with_training=made_by("collect_references"),
    output:
        data_figures=touch("work/.done/describe/{key}"),
    log:
        "logs/describe/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "describe the data"
    shell:
        experiment.run_job


rule measure:
    """Gives each sentence of the first test set its length, its tree's depth, or how much it is reordered. Writes
    artifacts/measures/QUANTITY/measures.json.
    """
    input:
        words=made_by("split", "tokenize"),
        trees=made_by("parse"),
        word_links=made_by("align_words"),
        scored_lines=made_by("collect_references"),
    output:
        measures=touch("work/.done/measure/{quantity}.{key}"),
    log:
        "logs/measure/{quantity}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(5)
    message:
        "measure each sentence's {wildcards.quantity}"
    shell:
        experiment.run_job


rule find_constructions:
    """Finds each sentence's constructions in its tree. Writes artifacts/constructions/SET/measures.json."""
    input:
        trees=made_by("parse"),
        scored_lines=made_by("collect_references"),
    output:
        constructions=touch("work/.done/find_constructions/{set}.{key}"),
    log:
        "logs/find_constructions/{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(5)
    message:
        "find the constructions of {wildcards.set}"
    shell:
        experiment.run_job


rule read_groups:
    """Reads a file of `data.labels` or `data.documents`. Writes measures.json in artifacts/GROUPING/SET/."""
    input:
        file=made_by("download"),
        sentences=made_by("tokenize"),
        scored_lines=made_by("collect_references"),
    output:
        groups=touch("work/.done/read_groups/{grouping}.{set}.{key}"),
    log:
        "logs/read_groups/{grouping}.{set}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(80)
    message:
        "read the {wildcards.grouping} of {wildcards.set}"
    shell:
        experiment.run_job


rule analyze:
    """Makes one section of the report, such as `verdicts`, `scores` or a sweep. Writes
    artifacts/analyses/NAME/results/.
    """
    input:
        scores=made_by("score"),
        translations=made_by("translate"),  # with each training's figures and curve
        agreement=made_by("probe", "probe_aligner"),
        data_figures=made_by("describe"),
        measures=made_by("measure", "find_constructions"),  # only for the analyses of parts of a set
        labels_and_documents=made_by("read_groups"),
        preferences=made_by("read_contrastive", "contrast"),  # only for `contrastive`
        trials=made_by("choose"),  # only for `tuning`
        pair_counts=made_by("merge_words", "split", "learn_bpe", "apply_bpe", "encode"),  # only for `data`
        tree_counts=made_by("build_parser", "parse", "merge"),  # for `data` and `costs`
    output:
        section=touch("work/.done/analyze/{analysis}.{key}"),
    log:
        "logs/analyze/{analysis}.{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(5)
    message:
        "analyze {wildcards.analysis}"
    shell:
        experiment.run_job


rule examples:
    """Shows the sentences on which systems differ most, with their trees. It quotes the corpus, and so is no part of
    results/. Writes artifacts/examples/examples.html.
    """
    input:
        scores=made_by("score"),
        translations=made_by("translate"),  # with each training's figures and curve
        agreement=made_by("probe"),
        sentences=made_by("split", "tokenize"),
        scored_lines=made_by("collect_references"),
        data_figures=made_by("describe"),
        documents=made_by("read_groups"),
        trees=made_by("parse"),
        span_scores=made_by("analyze"),  # only without `analysis.example`, when that figure quotes the corpus too
    output:
        page=touch("work/.done/examples/{key}"),
    log:
        "logs/examples/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(5)
    message:
        "choose the examples"
    shell:
        experiment.run_job


rule report:
    """Joins the sections into report.html and tables.md. Writes artifacts/report/results/."""
    input:
        sections=made_by("analyze"),
    output:
        pages=touch("work/.done/report/{key}"),
    log:
        "logs/report/{key}.log",
    threads: 1
    resources:
        gpu=0,
    priority: experiment.priority(5)
    message:
        "write the report"
    shell:
        experiment.run_job
