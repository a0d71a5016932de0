# Multi30k English to German: both papers against strong baselines, with three seeds and control trees.
# docs/multi30k.md in synmt's repository has the results, and says how the settings were chosen.
# docs/reference.md explains every key.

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

seeds: [1, 2, 3]            # start with [1] and add the others: nothing is computed twice

defaults:
  # 43 epochs.
  transformer: {layers: 4, size: 128, feed_forward: 256, heads: 4, relative_positions: 8,
                dropout: 0.2, attention_dropout: 0.0, source_word_dropout: 0.1, target_word_dropout: 0.1,
                batch_tokens: 2048, updates: 11000, learning_rate: 0.006, warmup: 300, decay: linear, weight_decay: 0.1,
                max_grad_norm: 1.0, validate_every: 250, patience: null, average: 4}
  # One epoch.
  finetune: {batch_tokens: 1024, updates: 510, learning_rate: 0.0001, decay: linear, validate_every: 255, average: 1}
  syntaligner: {lambda_mim: 0.02, temperature: 2, gate_falls: 4}
  # 12 epochs.
  rnn: {size: 128, dropout: 0.1, source_word_dropout: 0.1, target_word_dropout: 0.1,
        batch_tokens: 1024, updates: 6000, optimizer: muon, learning_rate: 0.005, decay: linear, weight_decay: 0.1,
        validate_every: 250, patience: null, average: 2}

systems:
  transformer: {method: transformer, train_once: true}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt}
  # SyntAligner reads no tags, so shuffled trees are its only control trees.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, trees: shuffled}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-words: {method: multisource, second: words}
  multisource-lex: {method: multisource, second: lex}

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt, parse2seq, multisource-lex]
  controls: [tagged]        # adds parse2seq-tagged and multisource-lex-tagged, which tell tags from structure
  margin: 1.0
  conventions: [tokenized-lowercased]

analysis:
  smultron: true            # also measure alignment against gold phrase alignments
  example:                  # for the figure of one span's scores
    source: A woman with a red umbrella waits at the old harbour.
    target: Eine Frau mit einem roten Schirm wartet am alten Hafen.
    span: a red umbrella

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
