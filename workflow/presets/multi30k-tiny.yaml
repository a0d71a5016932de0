# Multi30k English to German with the recipe of Transformer-Tiny (Wu et al. 2021), for a GPU.
# It has not been run at full size. docs/clusters.md in synmt's repository says which values are that paper's and which
# are ours; docs/reference.md explains every key.

data:
  corpus: multi30k
  langs: [en, de]
  tokenizer: moses
  lowercase: true
  keep_out: [test2016, test2017]   # kept out of training; adding a test set later does not retrain

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}

subwords: {merges: 10000}

seeds: [1, 2, 3, 4, 5]

defaults:
  transformer: {optimizer: adam, weight_decay: 0.0,   # as in the paper
                layers: 4, size: 128, feed_forward: 256, heads: 4, dropout: 0.3, attention_dropout: 0.0,
                batch_tokens: 4096, accumulate: 2, updates: 8000, learning_rate: 0.005, warmup: 2000,
                validate_every: 60, patience: null, average: 10}

systems:
  transformer: {method: transformer}
  features: {method: features}
  multisource-transformer: {method: multisource-transformer, second: lex}
  multisource-transformer-words: {method: multisource-transformer, second: words}   # its control: same size, no parse
  # Control trees, which contain no syntax. To tell tags from structure, set `evaluation.controls: [tagged, lexical]`.
  features-shuffled: {method: features, trees: shuffled}
  multisource-transformer-shuffled: {method: multisource-transformer, second: lex, trees: shuffled}

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [features, multisource-transformer]
  conventions: [tokenized-lowercased]

hardware:
  device: cuda
  jobs_per_gpu: 4           # one model of this size leaves a GPU mostly idle
