# SyntAligner's IWSLT14 German to English, by the standard recipe: 160k pairs, lowercased.
# It has not been run at full size or with the real downloads. docs/clusters.md in synmt's repository says which
# values are the paper's and which are ours; docs/reference.md explains every key.

downloads:
  iwslt14:                  # no checksum is published, so `data.sizes` checks it
    url: https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz

data:
  langs: [de, en]
  tokenizer: moses
  train: ["download:iwslt14/de-en/train.tags.de-en.de", "download:iwslt14/de-en/train.tags.de-en.en"]
  valid_every: 23
  test:
    test:
      - ["download:iwslt14/de-en/IWSLT14.TED.dev2010.de-en.de.xml",
         "download:iwslt14/de-en/IWSLT14.TED.dev2010.de-en.en.xml"]
      - ["download:iwslt14/de-en/IWSLT14.TEDX.dev2012.de-en.de.xml",
         "download:iwslt14/de-en/IWSLT14.TEDX.dev2012.de-en.en.xml"]
      - ["download:iwslt14/de-en/IWSLT14.TED.tst2010.de-en.de.xml",
         "download:iwslt14/de-en/IWSLT14.TED.tst2010.de-en.en.xml"]
      - ["download:iwslt14/de-en/IWSLT14.TED.tst2011.de-en.de.xml",
         "download:iwslt14/de-en/IWSLT14.TED.tst2011.de-en.en.xml"]
      - ["download:iwslt14/de-en/IWSLT14.TED.tst2012.de-en.de.xml",
         "download:iwslt14/de-en/IWSLT14.TED.tst2012.de-en.en.xml"]
  keep_out: [test]   # kept out of training; adding a test set later does not retrain
  sizes: {test: 6750}
  max_words: 175
  max_ratio: 1.5
  lowercase: true
  plain_apostrophes: true

parsing:
  shards: 8
  parsers:
    de: {parser: benepar, model: benepar_de2}
    en: {parser: benepar, model: benepar_en3}

subwords: {merges: 10000, max_length: 250}

seeds: [1, 2, 3, 4, 5]      # the seeds for fine-tuning

# The field's usual recipe for this corpus: about 50 epochs. Then about 2 epochs of fine-tuning.
defaults:
  transformer: {optimizer: adam, weight_decay: 0.0,   # the usual recipe's Adam; no weight decay is our choice
                layers: 6, size: 512, feed_forward: 1024, heads: 4, dropout: 0.3, attention_dropout: 0.0,
                batch_tokens: 4096, updates: 55000, learning_rate: 0.0005, warmup: 4000, validate_every: 1100,
                patience: 10, average: 5}
  finetune: {batch_tokens: 4096, updates: 2200, learning_rate: 0.0001, warmup: 110, validate_every: 220, average: 1,
             max_bleu_drop: 3}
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

# The paper's Table 2 and Figure 3.
sweeps:
  syntaligner-src: {w_src: [1, 10, 100, 1000]}
  syntaligner-tgt: {w_tgt: [1, 10, 100, 1000], gate_initial: [0.4, 0.6, 0.8, 1.0], gate_decay: [0.5, 0.7, 0.8, 0.9]}
sweep_seeds: 1

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 4}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt]
  conventions: [tokenized-lowercased]

hardware:
  device: auto
  jobs_per_gpu: 1           # a large GPU fits several of these models
  threads: 4
