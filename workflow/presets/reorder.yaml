# The positive control: a generated task in which only the source's tree decides the target's word order.
# It needs no network, and its report should say "structure helped".
# docs/reference.md in synmt's repository explains every key.

data:
  corpus: reorder
  langs: [src, tgt]
  tokenizer: none
  keep_out: [test]

parsing:
  shards: 1
  parsers:
    src:
      parser: bracketed
      files: ["catalog:reorder/train.src.trees", "catalog:reorder/valid.src.trees", "catalog:reorder/test.src.trees"]

subwords: {merges: 100}     # enough to keep every word whole

seeds: [1, 2, 3]

defaults:
  rnn: {size: 64, dropout: 0.0, updates: 600, learning_rate: 0.01, decay: linear, validate_every: 100, average: 2}
  transformer: {size: 64, dropout: 0.0, updates: 1000, learning_rate: 0.005, warmup: 100, decay: linear,
                max_grad_norm: 1.0, patience: null, average: 1}

systems:
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  # The same task for a Transformer with two encoders.
  transformer: {method: transformer, max_seeds: 1}
  multisource-transformer: {method: multisource-transformer, max_seeds: 1}

decoding: {beam: 5}

evaluation:
  primary: [parse2seq]
  controls: [tagged, lexical]
  metrics: [bleu, ribes]

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
