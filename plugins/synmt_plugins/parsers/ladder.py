"""The control trees `lexical` and `tagged`. Both have a donor's brackets and heads, and they differ in their tags."""

import hashlib
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from synmt.base.files import read_json, write_json
from synmt.plugin import Parse, Parser, Section, SynmtError, Tree, Words
from synmt.plugin.parser import SpacedWords
from synmt.trees.tree import NO_TAG
from synmt_plugins.parsers.donors import Donors, training_trees, write_donors

_LEXICON = "lexicon.json"

Counts = Counter[tuple[str, str, str]]  # of each word with a tag and a role
Lexicon = dict[str, Any]


class _Rung(Parser[Section]):
    borrows_trees = True
    depends_on_size = True
    gives_heads = True
    is_control = True

    @abstractmethod
    def learn(self, counts: Counts) -> Lexicon:
        """All that `labels` needs to know of the training trees."""

    @abstractmethod
    def labels(self, words: Words, lexicon: Lexicon) -> list[tuple[str, str]]:
        """Each word's tag and role."""

    def needs_build(self) -> bool:
        return True

    def build(self, files: Mapping[str, Path], model: Path, device: str) -> dict[str, Any]:
        counts: Counts = Counter()
        for tree in training_trees(files):
            counts.update(zip(tree.words, tree.tags, tree.roles(), strict=True))
        if not counts:
            raise SynmtError("Every training sentence has a flat tree, so there are no tags to learn.")
        write_json(model / _LEXICON, self.learn(counts), None)
        return {"trees": write_donors(map(_shape, training_trees(files)), model)}

    def load(self, files: Mapping[str, Path], device: str) -> Parse:
        donors = Donors(files["model"], _hidden)
        lexicon = read_json(files["model"] / _LEXICON)

        def tree(words: Words) -> Tree | None:
            if not (shape := donors.tree_over(words)):
                return None
            tags, roles = zip(*self.labels(words, lexicon), strict=True)
            # Only a tree with heads has roles of its own. Where the parser gives none, each word is a root.
            return replace(shape, tags=tags, relations=roles, heads=shape.heads or tuple(range(len(words))))

        return lambda sentences: [tree(words) for words in sentences]


class Lexical(_Rung):
    """Each word has its commonest tag and role in training. An unseen word has those of the rarest words."""

    def learn(self, counts: Counts) -> Lexicon:
        frequency: Counter[str] = Counter()
        for (word, _, _), count in counts.items():
            frequency[word] += count
        least = min(frequency.values())
        rare = [(tag, role, count) for (word, tag, role), count in counts.items() if frequency[word] == least]
        return {
            "tags": _commonest((word, tag, count) for (word, tag, _), count in counts.items()),
            "roles": _commonest((word, role, count) for (word, _, role), count in counts.items()),
            "unseen_tag": _commonest(("", tag, count) for tag, _, count in rare)[""],
            "unseen_role": _commonest(("", role, count) for _, role, count in rare)[""],
        }

    def labels(self, words: Words, lexicon: Lexicon) -> list[tuple[str, str]]:
        tags = [lexicon["tags"].get(word, lexicon["unseen_tag"]) for word in words]
        roles = [lexicon["roles"].get(word, lexicon["unseen_role"]) for word in words]
        return list(zip(tags, roles, strict=True))


class Tagged(_Rung):
    """Each word has the parser's tag, and the commonest role of that word with that tag, or else of that tag."""

    reads_tags = True

    def learn(self, counts: Counts) -> Lexicon:
        return {
            "by_word": _commonest((f"{tag} {word}", role, count) for (word, tag, role), count in counts.items()),
            "by_tag": _commonest((tag, role, count) for (_, tag, role), count in counts.items()),
            "otherwise": _commonest(("", role, count) for (_, _, role), count in counts.items())[""],
        }

    def labels(self, words: Words, lexicon: Lexicon) -> list[tuple[str, str]]:
        assert isinstance(words, SpacedWords)
        labels = []
        for word, tag in zip(words, words.tags, strict=True):
            role = lexicon["by_word"].get(f"{tag} {word}") or lexicon["by_tag"].get(tag, lexicon["otherwise"])
            labels.append((tag, role))
        return labels


def _commonest(observations: Iterable[tuple[str, str, int]]) -> dict[str, str]:
    """From counts of a key with a label, each key's commonest label. The first in the alphabet wins a tie."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, label, count in observations:
        counts[key][label] += count
    # The keys are sorted, since their order of appearance would spell out the start of the corpus.
    return {key: max(sorted(counts[key]), key=counts[key].__getitem__) for key in sorted(counts)}


def _shape(tree: Tree) -> Tree:
    """Its brackets and heads alone, so that an export quotes no sentence."""
    return Tree(_hidden(tree.words), (NO_TAG,) * len(tree.words), tree.phrases, tree.heads, ("dep",) * len(tree.heads))


def _hidden(words: Words) -> tuple[str, ...]:
    """Stand-ins for the words, with a short hash by which a sentence avoids its own tree."""
    digest = hashlib.blake2b(" ".join(words).encode(), digest_size=3).hexdigest()
    return (digest, *["_"] * (len(words) - 1))
