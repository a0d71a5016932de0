# The trials that chose the study's settings: one seed, on the validation set alone.

data:
  langs: [en, de]
  train: ["catalog:multi30k/train.en.gz", "catalog:multi30k/train.de.gz"]
  valid: ["catalog:multi30k/val.en.gz", "catalog:multi30k/val.de.gz"]
  test:
    # The first set decides the verdicts. It joins the other two, since 1,000 captions show only large differences.
    both:
      - &test2016 ["catalog:multi30k/test_2016_flickr.en.gz", "catalog:multi30k/test_2016_flickr.de.gz"]
      - &test2017 ["catalog:multi30k/test_2017_flickr.en.gz", "catalog:multi30k/test_2017_flickr.de.gz"]
    test2016: *test2016
    test2017: *test2017
  keep_out: [both]          # of training; a set that you add under `test` retrains nothing
  tokenizer: moses

parsing:
  shards: 2
  parsers:
    # Trained here on the Penn Treebank sample. Without `treebank`, benepar's published model is used.
    en: {parser: benepar, treebank: ptb-sample, updates: 700}
    de: {parser: spacy}

subwords: {merges: 4000}

defaults:
  # 28 epochs.
  transformer: {optimizer: adam, weight_decay: 0.0,
                layers: 3, size: 128, feed_forward: 256, heads: 4, relative_positions: 8,
                dropout: 0.2, attention_dropout: 0.0, batch_tokens: 2048, updates: 7000,
                learning_rate: 0.004, warmup: 500, decay: linear, max_grad_norm: 1.0,
                validate_every: 250, patience: null, average: 4}
  # One epoch.
  finetune: {batch_tokens: 1024, updates: 510, learning_rate: 0.0005, decay: linear, validate_every: 255, average: 1}
  syntaligner: {lambda_mim: 0.02, temperature: 2, gate_falls: 4}
  rnn: {size: 128, batch_tokens: 1024, learning_rate: 0.007, decay: linear, validate_every: 250, patience: null,
        average: 2}

systems:
  transformer: {method: transformer}
  transformer-continued: {method: continued, from: transformer}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt}
  no-dropout: {method: seq2seq, dropout: 0.0, updates: 3000}
  some-dropout: {method: seq2seq, dropout: 0.1, updates: 3000}
  much-dropout: {method: seq2seq, dropout: 0.25, updates: 3000}
  no-dropout-longer: {method: seq2seq, dropout: 0.0, updates: 6000}
  some-dropout-longer: {method: seq2seq, dropout: 0.1, updates: 6000, learning_rate: 0.005}

decoding: {beam: 5, max_length: 80}
evaluation: {test: false, conventions: [tokenized-lowercased]}
analysis: {alignment: false}
