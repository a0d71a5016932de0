# Multi30k English to German: both papers with three seeds and every control. About seven CPU-hours.
# docs/multi30k.md in synmt's repository has the results and how the settings were chosen.
# docs/reference.md explains every key.

data:
  corpus: multi30k
  langs: [en, de]
  tokenizer: moses
  keep_out: [test2016, test2017]   # of training; a set that you add under `test` retrains nothing

parsing:
  shards: 2
  parsers:
    # Trained here on the Penn Treebank sample. Without `treebank`, benepar's published model is used.
    en: {parser: benepar, treebank: ptb-sample, updates: 700}
    de: {parser: spacy}

subwords: {merges: 4000}

seeds: [1, 2, 3]            # start with [1] and add the others: nothing is computed twice

defaults:
  transformer: {layers: 3, size: 128, feed_forward: 256, heads: 4, dropout: 0.15, batch_tokens: 1024, updates: 9000,
                learning_rate: 0.003, warmup: 500, decay: linear, max_grad_norm: 1.0, validate_every: 500,
                patience: null, average: 4}
  # About half an epoch.
  finetune: {batch_tokens: 1024, updates: 250, learning_rate: 0.0002, decay: linear, validate_every: 250, average: 1}
  syntaligner: {lambda_mim: 0.02, temperature: 32, schedule: joint}
  rnn: {size: 128, dropout: 0.1, batch_tokens: 512, updates: 2200, learning_rate: 0.005, decay: linear,
        validate_every: 440, patience: null, average: 2}

systems:
  transformer: {method: transformer}
  lightconv: {method: lightconv, max_seeds: 1}
  mg-sa: {method: mg-sa, max_seeds: 1}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-base: {method: syntaligner, from: transformer, variant: base}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi}
  syntaligner-guided: {method: syntaligner, from: transformer, variant: guided, span_vector: fencepost, projection: 256}
  # The best variant on validation, on trees without syntax and with the paper's literal loss.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, trees: shuffled}
  syntaligner-balanced: {method: syntaligner, from: transformer, variant: tgt, trees: balanced}
  syntaligner-literal: {method: syntaligner, from: transformer, variant: tgt, temperature: 1, schedule: alternate,
                        max_seeds: 1}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-words: {method: multisource, second: words}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex}
  multisource-lex-shuffled: {method: multisource, second: lex, trees: shuffled}

# SyntAligner's Table 2 and Figure 3.
sweeps:
  syntaligner-src: {w_src: [10, 1000]}
  syntaligner-tgt: {w_tgt: [10, 1000], gate_initial: [0.4, 1.0], gate_decay: [0.5, 0.8]}
sweep_seeds: 1

decoding: {beam: 5, max_length: 80}

evaluation:
  test: true                # turn it off while you tune
  conventions: [tokenized-lowercased]

analysis:
  smultron: true            # also measure alignment against gold phrase alignments
  example:                  # for the figure of one span's scores
    source: A woman with a red umbrella waits at the old harbour.
    target: Eine Frau mit einem roten Schirm wartet am alten Hafen.
    span: a red umbrella

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # for each job that runs a model
