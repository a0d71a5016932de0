"""More cross-entropy training of a parent: the control for every fine-tuning method."""

from synmt.plugin import FineTuning, Method


class Continued(Method[FineTuning]):
    Settings = FineTuning
    is_baseline = True
