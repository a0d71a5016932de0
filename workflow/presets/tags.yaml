# A generated task in which only each word's tag decides its translation. It needs no network. The report should say
# "tags helped" for `features`, and find no gain for `features-noise`, whose trees have nothing to do with the task.
# docs/reference.md in synmt's repository explains every key.

data:
  corpus: tags
  langs: [src, tgt]
  tokenizer: none
  keep_out: [test]

parsing:
  shards: 1
  parsers:
    src:
      parser: bracketed
      files: ["catalog:tags/train.src.trees", "catalog:tags/valid.src.trees", "catalog:tags/test.src.trees"]
  named:
    noise: {parser: bracketed, files: ["catalog:tags/noise.trees"]}

subwords: {merges: 200}     # enough to keep every word whole

seeds: [1, 2, 3]

defaults:
  transformer: {layers: 1, size: 64, feed_forward: 128, dropout: 0.0, updates: 300, learning_rate: 0.01, warmup: 30,
                decay: linear, max_grad_norm: 1.0, validate_every: 50, patience: null, average: 1}

systems:
  transformer: {method: transformer}
  features: {method: features}
  features-noise: {method: features, parser: noise}

decoding: {beam: 5}

evaluation:
  primary: [features, features-noise]
  controls: [tagged, lexical]
  margin: 3.0               # a model without the tags can only guess, so its score varies a lot

analysis: {inputs: false, alignment: false}

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
