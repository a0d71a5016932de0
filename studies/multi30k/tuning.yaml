# The trials that chose the study's settings: one seed, on the validation set alone.

data:
  langs: [en, de]
  train: ["catalog:multi30k/train.en.gz", "catalog:multi30k/train.de.gz"]
  valid: ["catalog:multi30k/val.en.gz", "catalog:multi30k/val.de.gz"]
  test:
    # The first set decides the verdicts. It joins test 2018 and MSCOCO, which played no part in the study's design.
    fresh:
      - ["catalog:multi30k/test_2018_flickr.en.gz", "catalog:multi30k/test_2018_flickr.de.gz"]
      - ["catalog:multi30k/test_2017_mscoco.en.gz", "catalog:multi30k/test_2017_mscoco.de.gz"]
    test2016: ["catalog:multi30k/test_2016_flickr.en.gz", "catalog:multi30k/test_2016_flickr.de.gz"]
  keep_out: [fresh, test2016]   # kept out of training; adding a test set later does not retrain
  tokenizer: moses

parsing:
  shards: 2
  parsers:
    # Trained here on the Penn Treebank sample. Without `treebank`, benepar's published model is used.
    en: {parser: benepar, treebank: ptb-sample, updates: 700}
    de: {parser: spacy}

subwords: {merges: 4000}

defaults:
  # 43 epochs.
  transformer: {layers: 4, size: 128, feed_forward: 256, heads: 4, relative_positions: 8,
                dropout: 0.2, attention_dropout: 0.0, source_word_dropout: 0.1, target_word_dropout: 0.1,
                batch_tokens: 2048, updates: 11000, learning_rate: 0.006, warmup: 300, decay: linear, weight_decay: 0.1,
                max_grad_norm: 1.0, validate_every: 250, patience: null, average: 4}
  # One epoch.
  finetune: {batch_tokens: 1024, updates: 510, learning_rate: 0.0005, decay: linear, validate_every: 255, average: 1}
  syntaligner: {lambda_mim: 0.02, temperature: 2, gate_falls: 4}
  rnn: {size: 128, batch_tokens: 1024, learning_rate: 0.007, decay: linear, validate_every: 250, patience: null,
        average: 2}

systems:
  transformer: {method: transformer}
  continued: {method: continued, from: transformer}
  continued-slow: {method: continued, from: transformer, learning_rate: 0.0001}
  tgt: {method: syntaligner, from: transformer, variant: tgt}
  tgt-weak: {method: syntaligner, from: transformer, variant: tgt, lambda_mim: 0.005}
  tgt-slow: {method: syntaligner, from: transformer, variant: tgt, learning_rate: 0.0001}
  tgt-slow-weak: {method: syntaligner, from: transformer, variant: tgt, learning_rate: 0.0001, lambda_mim: 0.005}
  no-dropout: {method: seq2seq, dropout: 0.0, updates: 3000}
  some-dropout: {method: seq2seq, dropout: 0.1, updates: 3000}
  much-dropout: {method: seq2seq, dropout: 0.25, updates: 3000}
  no-dropout-longer: {method: seq2seq, dropout: 0.0, updates: 6000}
  some-dropout-longer: {method: seq2seq, dropout: 0.1, updates: 6000, learning_rate: 0.005}
  muon: {method: seq2seq, dropout: 0.1, updates: 6000, learning_rate: 0.005, optimizer: muon, weight_decay: 0.1,
         source_word_dropout: 0.1, target_word_dropout: 0.1}

decoding: {beam: 5}
evaluation: {test: false, conventions: [tokenized-lowercased]}
analysis: {alignment: false}
