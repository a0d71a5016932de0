"""The interfaces that methods and parsers implement, and how they are found. docs/plugins.md explains them."""

from synmt.base.settings import Section
from synmt.plugin.method import Method
from synmt.plugin.parser import Parser
from synmt.plugin.settings import FineTuning, Training, WithTrees
from synmt.trees.tree import Span, Tree

__all__ = ["FineTuning", "Method", "Parser", "Section", "Span", "Training", "Tree", "WithTrees"]
