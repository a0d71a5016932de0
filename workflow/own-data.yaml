# `synmt init` chose these settings for your corpus size. They are a starting point: tune them on validation data.
# docs/reference.md in synmt's repository explains every key.

data: {}
parsing:
  shards: 2
  parsers:
    en: {parser: spacy}
subwords: {merges: 4000}

seeds: [1, 2, 3]            # one is enough for a first look, but gives no verdict

# Shared by all systems of a kind. A system's own entry overrides them.
defaults:
  transformer:
    max_grad_norm: 1.0
    decay: linear
    average: 2
  finetune:
    decay: linear
    average: 1
  rnn:
    decay: linear
    average: 2
systems:
  transformer: {method: transformer}
  transformer-continued: {method: continued, from: transformer}   # SyntAligner's control: the same updates, without its loss
  syntaligner-base: {method: syntaligner, from: transformer, variant: base}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src, w_src: 1000}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi, w_src: 1000, w_tgt: 1000}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex}
  # Control trees, which contain no syntax. A primary system must beat them too.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000, trees: shuffled}
  multisource-lex-shuffled: {method: multisource, second: lex, trees: shuffled}

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt, multisource-lex]   # the main systems of the experiment

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
