# When does syntax help? English to Japanese on the Tanaka corpus, at three training sizes.
# docs/tanaka.md in synmt's repository has the results, and says how the settings were chosen.
# docs/reference.md explains every key.

data:
  corpus: tanaka
  langs: [en, ja]
  tokenizer: none           # both sides come tokenised, and are scored on those tokens
  held_out: 2000            # pairs for `test`, since the corpus's own set, `official`, has only 500
  keep_out: [test, official]

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}

subwords: {merges: 2000}

seeds: [1, 2, 3, 4, 5]
training_sizes: [5000, 15000, all]

# The model is narrow, so that it trains within minutes on one core.
defaults:
  transformer: {layers: 2, size: 64, feed_forward: 256, heads: 4, attention_dropout: 0.0,
                learning_rate: 0.007, warmup: 200, decay: linear, max_grad_norm: 1.0,
                patience: null, select_by: bleu, average: 3,
                dropout:        {5000: 0.1,  15000: 0.05, all: 0.0},
                batch_tokens:   {5000: 512,  15000: 512,  all: 1024},
                updates:        {5000: 3000, 15000: 5000, all: 6000},
                validate_every: {5000: 250,  15000: 500,  all: 500}}

systems:
  transformer: {method: transformer, max_seeds: &seeds {5000: 5, 15000: 3, all: 3}}
  features: {method: features, max_seeds: *seeds}
  # Exploratory, and only at the smallest size, where syntax has the best chance.
  pascal: {method: pascal, training_sizes: [5000]}
  multisource-transformer: {method: multisource-transformer, second: lex, training_sizes: [5000]}
  multitask: {method: multitask, training_sizes: [5000]}
  # Control trees, which hold no syntax. A primary system must beat them too.
  features-shuffled: {method: features, trees: shuffled, max_seeds: *seeds}
  multitask-shuffled: {method: multitask, trees: shuffled, training_sizes: [5000]}
  # Twice the updates, to tell a system that is better from one that only learns sooner.
  transformer-longer: {method: transformer, training_sizes: [15000], max_seeds: 1, updates: 10000, validate_every: 1000}
  features-longer: {method: features, training_sizes: [15000], max_seeds: 1, updates: 10000, validate_every: 1000}

decoding: {beam: 5, max_length: 40}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [features]
  margin: 1.0
  metrics: [bleu, ribes]

analysis: {inputs: false}

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # for each job that runs a model
