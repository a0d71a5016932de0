"""More cross-entropy training of a parent: the control for every fine-tuning method."""

from synmt.plugin.method import Method
from synmt.plugin.settings import FineTuning


class Continued(Method[FineTuning]):
    Settings = FineTuning
    is_baseline = True
