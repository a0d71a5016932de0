step_rule("build_parser", "A parser trained on a treebank, or an index of trees.", priority=70, models=1)
step_rule("parse", "The trees of one shard.", priority=50, models=1)
step_rule("merge", "The shards' trees in order, checked against their sentences.", priority=80)
