# The trials that chose the study's settings: one seed, on the validation set alone.

data:
  corpus: multi30k
  langs: [en, de]
  keep_out: [test2016, test2017]

parsing:
  shards: 2
  parsers:
    en: {parser: benepar, treebank: ptb-sample, updates: 700}
    de: {parser: spacy}

subwords: {merges: 4000}

defaults:
  transformer: {layers: 3, size: 128, feed_forward: 256, heads: 4, dropout: 0.15, batch_tokens: 1024, updates: 11000,
                learning_rate: 0.003, warmup: 500, decay: linear, max_grad_norm: 1.0, validate_every: 500,
                patience: null, average: 4}
  finetune: {batch_tokens: 1024, updates: 500, learning_rate: 0.0002, decay: linear, validate_every: 500, average: 1}
  rnn: {size: 128, dropout: 0.1, decay: linear, patience: null, average: 2}

systems:
  seq2seq-512: {method: seq2seq, batch_tokens: 512, updates: 5000, learning_rate: 0.005, validate_every: 500}
  seq2seq-1024: {method: seq2seq, batch_tokens: 1024, updates: 2500, learning_rate: 0.008, validate_every: 250}
  transformer: {method: transformer}
  continued: {method: continued, from: transformer}
  syntaligner: {method: syntaligner, from: transformer, variant: tgt, temperature: 32, lambda_mim: 0.02}

sweeps:
  continued:
    learning_rate: [0.00005, 0.0002, 0.0005, 0.001]
    label_smoothing: [0.0, 0.1, 0.2]
    batch_tokens: [512, 1024]
    updates: [250, 500]
    adam_beta2: [0.98, 0.998]
    warmup: [30, 150]
  syntaligner: {temperature: [8, 32, 128], lambda_mim: [0.005, 0.02, 0.1, 1.0]}

decoding: {beam: 5, max_length: 80}
evaluation: {test: false, conventions: [tokenized-lowercased]}
analysis: {alignment: false}
