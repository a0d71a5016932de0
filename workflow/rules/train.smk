step_rule("train", "A model from random weights.", priority=40, models=1)
step_rule("finetune", "A model from its parent's weights.", priority=30, models=1)
