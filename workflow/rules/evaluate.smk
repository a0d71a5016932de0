step_rule("translate", "Beam search over every scored set.", priority=20, models=1)
step_rule("score", "BLEU and chrF.", priority=10)
