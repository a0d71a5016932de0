# Multi30k English to German: both papers, with five seeds and control trees. About 17 CPU-hours.
# docs/multi30k.md in synmt's repository has the results of this design with Adam and no weight decay.
# docs/reference.md explains every key.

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
  keep_out: [both]          # kept out of training; adding a test set later does not retrain
  tokenizer: moses

parsing:
  shards: 2
  parsers:
    # Trained here on the Penn Treebank sample. Without `treebank`, benepar's published model is used.
    en: {parser: benepar, treebank: ptb-sample, updates: 700}
    de: {parser: spacy}

subwords: {merges: 4000}

seeds: [1, 2, 3, 4, 5]      # start with [1] and add the others: nothing is computed twice

defaults:
  # 28 epochs.
  transformer: {layers: 3, size: 128, feed_forward: 256, heads: 4, relative_positions: 8,
                dropout: 0.2, attention_dropout: 0.0, batch_tokens: 2048, updates: 7000,
                learning_rate: 0.004, warmup: 500, decay: linear, max_grad_norm: 1.0,
                validate_every: 250, patience: null, average: 4}
  # One epoch.
  finetune: {batch_tokens: 1024, updates: 510, learning_rate: 0.0005, decay: linear, validate_every: 255, average: 1}
  syntaligner: {lambda_mim: 0.02, temperature: 2, gate_falls: 4}
  # 12 epochs.
  rnn: {size: 128, dropout: 0.1, batch_tokens: 1024, updates: 6000, learning_rate: 0.005, decay: linear,
        validate_every: 250, patience: null, average: 2}

systems:
  transformer: {method: transformer, train_once: true}
  lightconv: {method: lightconv, max_seeds: 1}
  mg-sa: {method: mg-sa, max_seeds: 1}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-base: {method: syntaligner, from: transformer, variant: base, max_seeds: 3}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src, max_seeds: 3}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi, max_seeds: 3}
  # The paper's own temperature and schedule.
  syntaligner-literal: {method: syntaligner, from: transformer, variant: tgt, temperature: 1, schedule: alternate,
                        max_seeds: 1}
  # `src` at a lower temperature, since its auxiliary loss rises at 2.
  syntaligner-src-sharp: {method: syntaligner, from: transformer, variant: src, temperature: 1, max_seeds: 3}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-words: {method: multisource, second: words}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex, max_seeds: 1}
  # Control trees, which contain no syntax. To tell tags from structure, set `evaluation.controls: [tagged, lexical]`.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, trees: shuffled}
  parse2seq-shuffled: {method: parse2seq, trees: shuffled}
  multisource-lex-shuffled: {method: multisource, second: lex, trees: shuffled}
  # Twice the updates, to check whether a system is better or only learns faster.
  seq2seq-longer: {method: seq2seq, updates: 12000, max_seeds: 1}
  parse2seq-longer: {method: parse2seq, updates: 12000, max_seeds: 1}

# SyntAligner's Table 2 and Figure 3, and a stronger auxiliary loss.
sweeps:
  syntaligner-src: {w_src: [10, 1000]}
  syntaligner-tgt: {w_tgt: [10, 1000], gate_initial: [0.4, 1.0], gate_decay: [0.5, 0.8], lambda_mim: [0.02, 0.1]}
sweep_seeds: 1

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt, parse2seq, multisource-lex]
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
