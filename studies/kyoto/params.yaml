# Does syntax help on long, raw sentences? English to Japanese on Wikipedia's Kyoto articles.
# docs/kyoto.md in synmt's repository describes the files of corpus/, and says how the settings were chosen.
# docs/reference.md explains every key.

data:
  langs: [en, ja]
  train: [corpus/train.tsv.bz2]
  valid: [corpus/dev.tsv.xz]
  test:
    test: [[corpus/test.tsv.xz], [corpus/tune.tsv.xz]]    # joined, for narrower intervals; nothing is tuned on either
  sizes: {train: 440286, valid: 1166, test: 2395}
  keep_out: [test]
  excerpts: {train: 50000}

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}

subwords: {merges: 4000}

seeds: [1, 2, 3]

# The best of three configurations of the plain Transformer, by validation BLEU.
defaults:
  transformer: {layers: 2, size: 128, feed_forward: 256, heads: 4, dropout: 0.0, attention_dropout: 0.0,
                learning_rate: 0.004, warmup: 100, decay: linear, weight_decay: 0.1, max_grad_norm: 1.0,
                batch_tokens: 2048, updates: 7200, validate_every: 450, patience: null, average: 1}

systems:
  transformer: {method: transformer}
  features: {method: features}
  # The control trees, which have the tags and no structure.
  features-tagged: {method: features, trees: tagged}

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [features]
  margin: 1.0
  metrics: [bleu, ribes]

analysis: {inputs: false, alignment: false}

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
