step_rule("learn_bpe", "Joint merges and the vocabulary.", priority=80)
step_rule("apply_bpe", "One set as subwords. For the training set, also the length filter.", priority=80)
step_rule("project", "One side's trees as spans over subwords, and as linearised parses.", priority=80)
step_rule("project_held_out", "The same for a validation or test set, with the training set's labels.", priority=80)
