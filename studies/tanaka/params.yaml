# What helps, and does it last with more data? English to Japanese on the Tanaka corpus, at three training sizes.
# docs/tanaka.md in synmt's repository has the results, and says how the settings were chosen.
# docs/reference.md explains every key.

data:
  langs: [en, ja]
  tokenizer: none           # both sides come tokenised, and are scored on those tokens
  train: ["catalog:tanaka/train.en", "catalog:tanaka/train.ja"]
  held_out: 2000            # pairs for `valid`, and as many for `test`: the corpus's own sets have only 500
  test:
    official: ["catalog:tanaka/test.en", "catalog:tanaka/test.ja"]
  keep_out: [test, official]

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}

subwords: {merges: 2000}

seeds: [1, 2, 3, 4, 5]
training_sizes: [5000, 15000, all]

# At 5,000 pairs, these values are the centre of the search space. The larger sizes get less dropout, and train for
# 25 and 17 epochs: after 15 and 8, the validation loss was still falling fast.
defaults:
  transformer: {layers: 2, size: 128, feed_forward: 256, heads: 4, attention_dropout: 0.0,
                learning_rate: 0.01, warmup: 100, decay: linear, max_grad_norm: 1.0, patience: null, average: 2,
                weight_decay:        {5000: 0.3,  15000: 0.2,  all: 0.1},
                dropout:             {5000: 0.2,  15000: 0.1,  all: 0.1},
                source_word_dropout: {5000: 0.1,  15000: 0.1,  all: 0.05},
                target_word_dropout: {5000: 0.2,  15000: 0.1,  all: 0.05},
                batch_tokens:        {5000: 1024, 15000: 2048, all: 2048},
                updates:             {5000: 1500, 15000: 2500, all: 5000},
                validate_every:      {5000: 250,  15000: 250,  all: 500}}

tuning: {trials: 7, training_sizes: [5000]}

systems:
  transformer: {method: transformer, max_seeds: &seeds {5000: 5, 15000: 3, all: 3}}
  features: {method: features, max_seeds: *seeds}
  # The ladder of control trees.
  features-tagged: {method: features, trees: tagged, max_seeds: *seeds}
  features-lexical: {method: features, trees: lexical, training_sizes: [5000]}
  # Exploratory, and only at the smallest size, where syntax has the best chance.
  pascal: {method: pascal, training_sizes: [5000], max_seeds: 3}
  multitask: {method: multitask, training_sizes: [5000], max_seeds: 3}

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [features]
  ensembles: [transformer, features]
  margin: 1.0
  metrics: [bleu, ribes]

analysis: {inputs: false}

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
