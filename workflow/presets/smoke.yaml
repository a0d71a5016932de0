# Every method and the main analyses on a toy grammar, with no network. Its scores say nothing about real text.
# docs/reference.md in synmt's repository explains every key.

data:
  corpus: toy
  langs: [en, de]
  tokenizer: auto
  keep_out: [test]          # kept out of training; adding a test set later does not retrain

parsing:
  shards: 2
  parsers:
    en: {parser: benepar, treebank: "catalog:toy/train.en.trees", encoder: characters, updates: 200}
    de:
      parser: bracketed
      files: ["catalog:toy/train.de.trees", "catalog:toy/valid.de.trees", "catalog:toy/test.de.trees"]

subwords: {merges: 300}

seeds: [1]

# Shared by all systems of a kind. A system's own entry overrides them.
defaults:
  transformer: {layers: 2, size: 64, feed_forward: 128, dropout: 0.0, updates: 400, batch_tokens: 256, warmup: 50,
                learning_rate: 0.005, decay: linear, validate_every: 50, average: 2}
  finetune: {updates: 40, warmup: 10, decay: linear, validate_every: 20, average: 1}
  syntaligner: {lambda_mim: 0.1, temperature: 1}
  rnn: {size: 64, dropout: 0.0, updates: 200, learning_rate: 0.01, decay: linear, validate_every: 50, average: 2}

systems:
  transformer: {method: transformer}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-base: {method: syntaligner, from: transformer, variant: base}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src, w_src: 1000}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi, w_src: 1000, w_tgt: 1000}
  syntaligner-guided: {method: syntaligner, from: transformer, variant: guided}
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, trees: shuffled}
  lightconv: {method: lightconv}
  mg-sa: {method: mg-sa}
  multisource-transformer: {method: multisource-transformer}
  features: {method: features}
  pascal: {method: pascal, trees: chain}   # the English parser gives no heads
  multitask: {method: multitask}
  features-later: {method: features, from: transformer}
  multitask-later: {method: multitask, from: transformer}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex}
  multisource-words: {method: multisource, second: words}

sweeps:
  syntaligner-src: {w_src: [100, 1000]}
  syntaligner-tgt: {w_tgt: [100, 1000], gate_initial: [0.6, 1.0], gate_decay: [0.5, 0.8]}

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt]
  metrics: [bleu, chrf++, ter, ribes]

analysis:
  example:                  # for the figure of one span's scores
    source: The dog has seen the mouse with the girl.
    target: Der Hund hat die Maus mit dem Mädchen gesehen.

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
