"""The interfaces of methods, parsers and metrics, and how they are found. docs/plugins.md explains them."""

from synmt.base.errors import SynmtError
from synmt.base.settings import Section
from synmt.plugin.method import Annotation, Method, Stream
from synmt.plugin.metric import Metric
from synmt.plugin.parser import Parse, Parser, Words
from synmt.plugin.settings import FineTuning, Training, WithTrees
from synmt.trees.tree import Span, Tree

__all__ = ["Annotation", "FineTuning", "Method", "Metric", "Parse", "Parser", "Section", "Span", "Stream", "SynmtError",
           "Training", "Tree", "WithTrees", "Words"]  # fmt: skip
