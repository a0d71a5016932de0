# Snakemake decides what has to run; DVC versions what it made.
stages:
  experiment:
    cmd: snakemake --cores all
    always_changed: true
    params:
      - params.yaml:
    outs:
      - artifacts:
          persist: true
      - results/bleu.tsv:
          cache: false
          persist: true
      - results/tables.md:
          cache: false
          persist: true
      - results/report.html:
          cache: false
          persist: true
      - results/tables:
          cache: false
          persist: true
      - results/figures:
          cache: false
          persist: true
      - results/run.json:
          cache: false
          persist: true
    metrics:
      - results/bleu.json:
          cache: false
          persist: true
