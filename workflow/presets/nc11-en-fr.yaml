# SyntAligner's News Commentary v11 English to French: 209k pairs before cleaning.
# It has not been run at full size or with the real downloads. docs/clusters.md in synmt's repository says which
# values are the paper's and which are ours; docs/reference.md explains every key.

downloads:
  nc11:
    url: https://object.pouta.csc.fi/OPUS-News-Commentary/v11/moses/en-fr.txt.zip
    sha256: 3683e839c50fc82e06c5ba54cad53eb5df0df9e7125660a394702e275918d939

data:
  langs: [en, fr]
  tokenizer: moses
  train:
    - ["download:nc11/News-Commentary.en-fr.en",
       "download:nc11/News-Commentary.en-fr.fr"]
  valid: sacrebleu:wmt13
  test:
    newstest2014: sacrebleu:wmt14/full
  keep_out: [newstest2014]   # kept out of training; adding a test set later does not retrain
  sizes: {valid: 3000, newstest2014: 3003}

parsing:
  shards: 8
  parsers:
    en: {parser: benepar, model: benepar_en3}
    fr: {parser: benepar, model: benepar_fr2}

subwords: {merges: 32000, max_length: 250}

seeds: [1, 2, 3, 4, 5]      # the seeds for fine-tuning

# Transformer base for about 30 epochs, then about 2 epochs of fine-tuning, with 4 × 4,096 tokens per update.
defaults:
  transformer: {optimizer: adam, weight_decay: 0.0,   # as in the paper
                layers: 6, size: 512, feed_forward: 2048, heads: 8, dropout: 0.1, batch_tokens: 4096, accumulate: 4,
                updates: 12000, learning_rate: 0.0007, warmup: 4000, validate_every: 500, patience: 10, average: 5}
  finetune: {batch_tokens: 4096, accumulate: 4, updates: 800, learning_rate: 0.0001, warmup: 40,
             validate_every: 100, average: 1, max_bleu_drop: 3}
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
  conventions: [tokenized]

hardware:
  device: auto
  devices: 1                # the paper used 4; each takes its share of an update's batches
  threads: 4
