step_rule("tokenize", "One set's files as normalised text and Moses tokens.", priority=80)
step_rule("split", "Clean training data, apart from validation and test.", priority=80)
step_rule("truecase", "Each side's truecaser.", priority=80)
step_rule("describe", "The data report.", priority=80)
