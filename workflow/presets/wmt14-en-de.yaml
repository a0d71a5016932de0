# SyntAligner's WMT14 English to German: 4.5M pairs.
# It has not been run at full size or with the real downloads. docs/clusters.md in synmt's repository says which
# values are the paper's and which are ours; docs/reference.md explains every key.

downloads:
  europarl:
    url: https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
  commoncrawl:
    url: https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
  nc9:
    url: https://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
    sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485

data:
  langs: [en, de]
  tokenizer: moses
  train:
    - ["download:europarl/training/europarl-v7.de-en.en",
       "download:europarl/training/europarl-v7.de-en.de"]
    - ["download:commoncrawl/commoncrawl.de-en.en",
       "download:commoncrawl/commoncrawl.de-en.de"]
    - ["download:nc9/training/news-commentary-v9.de-en.en",
       "download:nc9/training/news-commentary-v9.de-en.de"]
  valid: sacrebleu:wmt13
  test:
    newstest2014: sacrebleu:wmt14/full
  keep_out: [newstest2014]   # kept out of training; adding a test set later does not retrain
  sizes: {valid: 3000, newstest2014: 3003}

parsing:
  shards: 64
  parsers:
    en: {parser: benepar, model: benepar_en3}
    de: {parser: benepar, model: benepar_de2}

subwords: {merges: 32000, max_length: 250}

seeds: [1, 2, 3, 4, 5]      # the seeds for fine-tuning

# Transformer base for about 30 epochs, then about 2 epochs of fine-tuning, with 4 × 4,096 tokens per update.
defaults:
  transformer: {optimizer: adam, weight_decay: 0.0,   # as in the paper
                layers: 6, size: 512, feed_forward: 2048, heads: 8, dropout: 0.1, batch_tokens: 4096, accumulate: 4,
                updates: 260000, learning_rate: 0.0007, warmup: 4000, validate_every: 5000, patience: 10, average: 5}
  finetune: {batch_tokens: 4096, accumulate: 4, updates: 17000, learning_rate: 0.0001, warmup: 850,
             validate_every: 1000, average: 1, max_bleu_drop: 3}
  # The paper gives no loss weights. Check this one with `gradient_ratio` in the first lines of a log (docs/methods.md).
  syntaligner: {lambda_mim: 0.1, temperature: 32, gate_initial: 1.0, gate_decay: 0.8, gate_falls: 4}

systems:
  transformer: {method: transformer, train_once: true}   # every seed of fine-tuning starts from this one model
  lightconv: {method: lightconv, max_seeds: 1}
  mg-sa: {method: mg-sa, max_seeds: 1}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-base: {method: syntaligner, from: transformer, variant: base}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src, w_src: 1000}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi, w_src: 1000, w_tgt: 1000}
  # The loss exactly as in the paper, which can ruin a model. `max_bleu_drop` then stops it.
  syntaligner-literal: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000, temperature: 1,
                        schedule: alternate}
  # Control trees, which contain no syntax. A primary system must beat them too.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000, trees: shuffled}

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 4}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt]
  conventions: [tokenized, compound-split]

hardware:
  device: auto
  devices: 1                # the paper used 4; each takes its share of an update's batches
  threads: 4
