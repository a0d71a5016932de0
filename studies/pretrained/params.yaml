# Does syntax help a published model? t5-small, English to German, fine-tuned on a part of Multi30k.
# docs/pretrained.md in synmt's repository has the results, and says how the settings were chosen.
# docs/reference.md explains every key.

data:
  langs: [en, de]
  train: ["catalog:multi30k/train.en.gz", "catalog:multi30k/train.de.gz"]
  valid: ["catalog:multi30k/val.en.gz", "catalog:multi30k/val.de.gz"]
  test:
    # Test 2018 and MSCOCO, as in the preset multi30k-en-de.
    fresh:
      - ["catalog:multi30k/test_2018_flickr.en.gz", "catalog:multi30k/test_2018_flickr.de.gz"]
      - ["catalog:multi30k/test_2017_mscoco.en.gz", "catalog:multi30k/test_2017_mscoco.de.gz"]
  keep_out: [fresh]         # kept out of training; adding a test set later does not retrain
  excerpts: {train: 2000, valid: 500}

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}
    de: {parser: spacy}

seeds: [1, 2, 3]

defaults:
  # One epoch. Tuning replaces the learning rate.
  finetune: {batch_tokens: 384, updates: 120, learning_rate: 0.001, warmup: 12, decay: linear,
             validate_every: 120, average: 1}

tuning:
  trials: 3
  space:
    learning_rate: {low: 0.00025, high: 0.004, log: true}

systems:
  t5: {method: pretrained, model: google-t5/t5-small, revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4}
  # The control: the same batches and updates as the two methods, with no trees.
  continued: {method: continued, from: t5}
  features: {method: features, from: t5}
  # SyntAligner's best variant in its paper.
  tgt: {method: syntaligner, from: t5, variant: tgt}
  # Tuning gives `tgt` a higher learning rate than the control. An exploratory system takes the control's.
  tgt-same-rate: {method: syntaligner, from: t5, variant: tgt}

word_aligner: bert

decoding: {beam: 1}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [features, tgt]
  margin: 1.0

analysis:
  inputs: false
  smultron: true            # also measure alignment against gold phrase alignments

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
