# What `synmt init` puts into own-data.yaml when it has no parser for the target language.

primary: [multisource-transformer, features]
systems:
  transformer: {method: transformer}
  multisource-transformer: {method: multisource-transformer, second: lex}
  multisource-transformer-words: {method: multisource-transformer, second: words}   # its control: same size, no parse
  features: {method: features}
  multitask: {method: multitask}
  pascal: {method: pascal}
  # Control trees, which contain no syntax. A primary system must beat them too.
  multisource-transformer-shuffled: {method: multisource-transformer, second: lex, trees: shuffled}
  features-shuffled: {method: features, trees: shuffled}
  multitask-shuffled: {method: multitask, trees: shuffled}
  pascal-chain: {method: pascal, trees: chain}
