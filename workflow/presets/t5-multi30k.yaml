# SyntAligner on a published model: t5-small, English to German, fine-tuned on a part of Multi30k.
# docs/pretrained.md in synmt's repository has the results, and says how the settings were chosen.
# docs/reference.md explains every key.

data:
  corpus: multi30k
  langs: [en, de]
  tokenizer: auto
  test:
    newstest2014: ["catalog:wmt14/newstest2014-deen-src.en.sgm", "catalog:wmt14/newstest2014-deen-ref.de.sgm"]
  excerpts: {train: 1000, valid: 250, newstest2014: 300}

parsing:
  shards: 2
  parsers:
    en: {parser: spacy}
    de: {parser: spacy}

seeds: [1, 2, 3]

defaults:
  # Two epochs.
  finetune: {batch_tokens: 384, updates: 120, learning_rate: 0.001, warmup: 12, decay: linear,
             validate_every: 120, average: 1}
  syntaligner: {gate_falls: 4}

systems:
  t5: {method: pretrained, model: google-t5/t5-small, revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4}
  # The control: the same batches and updates as SyntAligner, without its loss.
  continued: {method: continued, from: t5}
  # The paper's best variant.
  tgt: {method: syntaligner, from: t5, variant: tgt, lambda_mim: 0.08, temperature: 32}
  # Our own variant. At this learning rate a projection's vectors grow fast, so its temperature is high.
  attention: {method: syntaligner, from: t5, variant: attention, projection: 256, temperature: 512, lambda_mim: 0.1}
  guided: {method: syntaligner, from: t5, variant: guided, projection: 256, temperature: 512, lambda_mim: 0.1}
  # The best of the three on validation, on trees that contain no syntax.
  guided-shuffled: {method: syntaligner, from: t5, variant: guided, projection: 256, temperature: 512, lambda_mim: 0.1,
                    trees: shuffled}

word_aligner: bert

decoding: {beam: 1}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [tgt, guided]
  margin: 1.0

analysis:
  smultron: true            # also measure alignment against gold phrase alignments

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
