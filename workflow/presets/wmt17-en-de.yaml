# Currey and Heafield's WMT17 English to German: 5.9M pairs.
# It has not been run at full size or with the real downloads. docs/clusters.md in synmt's repository says which
# values are the paper's and which are ours; docs/reference.md explains every key.

downloads:
  europarl:
    url: https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
  commoncrawl:
    url: https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
  nc12:
    url: https://data.statmt.org/wmt17/translation-task/training-parallel-nc-v12.tgz
    sha256: 2b45f30ef1d550d302fd17dd3a5cbe19134ccc4c2cf50c2dae534aee600101a2
  rapid:
    url: https://data.statmt.org/wmt18/translation-task/rapid2016.tgz
    sha256: 41557dd5d8f0ed3a6d98bce3b798b1a9d3b68361eb99d902329ddbb943a6b55a

data:
  langs: [en, de]
  tokenizer: moses
  train:
    - ["download:europarl/training/europarl-v7.de-en.en",
       "download:europarl/training/europarl-v7.de-en.de"]
    - ["download:commoncrawl/commoncrawl.de-en.en",
       "download:commoncrawl/commoncrawl.de-en.de"]
    - ["download:nc12/training/news-commentary-v12.de-en.en",
       "download:nc12/training/news-commentary-v12.de-en.de"]
    - ["download:rapid/rapid2016.de-en.en",
       "download:rapid/rapid2016.de-en.de"]
  valid: sacrebleu:wmt15
  test:
    newstest2016: sacrebleu:wmt16
    newstest2017: sacrebleu:wmt17
  keep_out: [newstest2016, newstest2017]   # kept out of training; adding a test set later does not retrain
  sizes: {valid: 2169, newstest2016: 2999, newstest2017: 3004}

parsing:
  shards: 64
  parsers:
    en: {parser: benepar, model: benepar_en3}

# The paper keeps 50 subwords and 150 tokens of parse, which would drop many long sentences for every system.
subwords: {merges: 60000, max_length: 100}

seeds: [1, 2, 3]

# Training runs until validation BLEU stops rising; `updates` is about ten epochs.
defaults:
  rnn: {size: 512, dropout: 0.2, batch_sentences: 40, batch_tokens: 2048, label_smoothing: 0.0,
        updates: 1400000, learning_rate: 0.0001, warmup: 0, decay: none, adam_beta2: 0.999,
        validate_every: 20000, select_by: bleu, patience: 10, average: 1}

systems:
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq, max_seeds: 1}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex, max_seeds: 1}
  # The control: two encoders, and no syntax.
  multisource-words: {method: multisource, second: words}
  # Control trees, which contain no syntax. To tell tags from structure, set `evaluation.controls: [tagged, lexical]`.
  multisource-lex-shuffled: {method: multisource, second: lex, trees: shuffled}

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [multisource-lex]

hardware:
  device: auto
  threads: 4
