# The quick start: both papers on a sample of Europarl. It is too small to rank systems.
# docs/reference.md in synmt's repository explains every key.

data:
  corpus: europarl-sample   # or your own files: train: [corpus.de, corpus.en]
  langs: [de, en]
  tokenizer: auto           # or moses, or none for text that is tokenised already
  max_words: 20
  held_out: 500             # pairs for validation, and as many for test
  keep_out: [test]          # kept out of training; adding a test set later does not retrain

parsing:
  shards: 2
  parsers:
    de: {parser: spacy}
    # Trained here on the Penn Treebank sample. Without `treebank`, benepar's published model is used.
    en: {parser: benepar, treebank: ptb-sample, updates: 420}

subwords: {merges: 4000}

seeds: [1]                  # a verdict needs several, such as [1, 2, 3]

# Shared by all systems of a kind. A system's own entry overrides them.
defaults:
  transformer: {layers: 2, size: 128, feed_forward: 256, heads: 4, dropout: 0.0,
                batch_tokens: 1024, updates: 700, learning_rate: 0.006, warmup: 60, decay: linear, max_grad_norm: 1.0,
                validate_every: 175, average: 1}
  finetune: {updates: 200, learning_rate: 0.0002, decay: linear, average: 1}
  rnn: {size: 128, dropout: 0.0, updates: 1200, decay: linear, average: 2}

# An ablation is one more entry, such as
#   multisource-binary: {method: multisource, second: lex, binarize: true}
systems:
  transformer: {method: transformer}
  # The control: the same batches and updates as SyntAligner, without its loss.
  transformer-continued: {method: continued, from: transformer}
  syntaligner-base: {method: syntaligner, from: transformer, variant: base}
  syntaligner-src: {method: syntaligner, from: transformer, variant: src, w_src: 1000}
  syntaligner-tgt: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000}
  syntaligner-bi: {method: syntaligner, from: transformer, variant: bi, w_src: 1000, w_tgt: 1000}
  seq2seq: {method: seq2seq}
  parse2seq: {method: parse2seq}
  multisource-lex: {method: multisource, second: lex}
  multisource-unlex: {method: multisource, second: unlex}
  # Control trees, which contain no syntax. To tell tags from structure, set `evaluation.controls: [tagged, lexical]`.
  syntaligner-shuffled: {method: syntaligner, from: transformer, variant: tgt, w_tgt: 1000, trees: shuffled}
  multisource-lex-shuffled: {method: multisource, second: lex, trees: shuffled}

# Or a sweep over one key, which gets its own table and plot:
# sweeps:
#   syntaligner-tgt: {w_tgt: [1, 10, 100, 1000]}

word_aligner: bert          # for the analyses; a download of 700 MB. `eflomal` needs none.

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune: only `valid` is scored
  primary: [syntaligner-tgt, multisource-lex]   # the main systems of the experiment

analysis:
  smultron: true            # also measure alignment against gold phrase alignments (de and en)
  example:                  # for the figure of one span's scores
    source: Ich glaube, dass die Kommission diesen Vorschlag prüfen muss.
    target: I believe that the Commission must examine this proposal.
    span: diesen Vorschlag

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # CPU cores for each job that runs a model
