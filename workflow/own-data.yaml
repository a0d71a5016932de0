# `synmt init` chose these settings for your corpus, this machine and your time budget.
# docs/reference.md in synmt's repository explains every key.

data: {}
parsing:
  shards: 2
  parsers:
    en: {parser: spacy}
subwords: {merges: 4000}

seeds: [1, 2, 3]            # one is enough for a first look, but gives no verdict

# Shared by all systems of a kind. A system's own entry overrides them.
defaults: {}
systems: {}

tuning: {trials: 0}         # each trial trains every primary system and every plain control once more

decoding: {beam: 5}

evaluation:
  test: true                # false while you tune by hand: only `valid` is scored
  primary: []               # the systems that the experiment is about
  controls: [tagged, lexical]   # each is also trained on these control trees, which show what helped

analysis: {inputs: false}   # true also translates without the trees, which takes longer

hardware:
  device: auto              # a GPU when there is one
  threads: 1                # for each job that runs a model
