# Snakemake decides what has to run; DVC versions what it made.
plots:
  - results/plots/gains.json: {template: gains, x: difference, y: system, title: Gain over the control}
  - results/plots/curves.json: {template: curves, x: update, y: valid_loss, title: Learning curves}
stages:
  experiment:
    cmd: sh -c 'snakemake --cores "\${SYNMT_CORES:-all}"'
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
      - results/plots:
          cache: false
          persist: true
      - results/answers.json:
          cache: false
          persist: true
      - results/run.json:
          cache: false
          persist: true
    metrics:
      - results/bleu.json:
          cache: false
          persist: true
      - results/gains.json:
          cache: false
          persist: true
