step_rule("smultron", "SMULTRON's sentences, and the links between their phrases.", priority=80)
step_rule("align_words", "Word links from eflomal.", priority=45)
step_rule("pair_spans", "The pairs of spans that agree with word or phrase links.", priority=80)
step_rule("probe", "A model's span alignment before, during and after fine-tuning.", priority=20, models=1)
step_rule("analyze", "The tables and figures of one analysis.", priority=5)
step_rule("examples", "The page of sentences on which systems differ most.", priority=5)
step_rule("report", "The files of results/.", priority=5)


# `snakemake --cores all show-length` makes one analysis and what it needs, and no more.
for analysis in experiment.analyses():

    rule:
        name:
            f"show-{analysis}"
        input:
            experiment.everything(analysis),
        params:
            analysis=analysis,
        localrule: True
        retries: 0
        run:
            experiment.show(params.analysis)
