"""From a dependency tree to nested phrases: the Penn Treebank's for English, and flat ones for other languages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from synmt.trees.tree import Span

_LABELS = {
    "NOUN": "NP", "PROPN": "NP", "PRON": "NP", "NUM": "NP", "DET": "NP",
    "VERB": "VP", "AUX": "VP", "ADJ": "AP", "ADV": "AVP", "ADP": "PP",
}  # fmt: skip
_SUBJECTS = {"sb", "ep", "nsubj", "nsubj:pass", "csubj", "expl:subj"}
_CONJUNCTS = {"cd", "cj", "conj"}
# A lone word in one of these relations is part of its head's phrase, not a phrase of its own.
_PARTS = {"nk", "pnc", "nmc", "det", "nummod", "flat", "flat:name", "compound", "fixed"}
_ENGLISH_SUBJECTS = {"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"}
_AUXILIARIES = {"aux", "auxpass"}
_PREMODIFIERS = {"det", "predet", "compound", "amod", "nummod", "nmod", "poss", "quantmod"}
_QUANTITY_PARTS = {"quantmod", "compound"}
_WH_LABELS = {"WDT": "WHNP", "WP": "WHNP", "WRB": "WHADVP"}


@dataclass(eq=False)
class Word:
    """A node of a dependency tree."""

    index: int
    head: int  # its own index at a root
    relation: str
    pos: str  # the universal part of speech
    tag: str
    finite: bool = False
    # Filled in by `project`: its dependents in order, and the extent of all that hangs from it.
    parent: "Word | None" = field(default=None, repr=False)
    dependents: list["Word"] = field(default_factory=list, repr=False)
    first: int = 0
    last: int = 0

    def phrase(self, label: str, dependents: Sequence["Word"]) -> Span:
        """The phrase of this word and these of its dependents."""
        first = min([self.index, *(word.first for word in dependents)])
        return Span(label, first, max([self.index, *(word.last for word in dependents)]))


# The phrases that a word heads, innermost first. Each must hold the one before it.
Rules = Callable[[Word], list[Span]]


def project(words: Sequence[Word], rules: Rules) -> tuple[Span, ...]:
    """The sentence's phrases in preorder, under FRAG if no phrase covers all of it."""
    heads = projective([word.head for word in words])
    for word, head in zip(words, heads, strict=True):
        word.first = word.last = word.index
        if head != word.index:
            word.parent = words[head]
            words[head].dependents.append(word)
    for word in words:
        above = word.parent
        while above:
            above.first, above.last = min(above.first, word.index), max(above.last, word.index)
            above = above.parent
    phrases: list[Span] = []
    for word in words:
        phrases += reversed(rules(word))
    phrases.sort(key=lambda phrase: (phrase.first, -phrase.last))
    if not phrases or phrases[0][1:] != (0, len(words) - 1):
        phrases.insert(0, Span("FRAG", 0, len(words) - 1))
    return tuple(phrases)


def projective(heads: Sequence[int]) -> list[int]:
    """One root, and every crossing arc lifted to a higher head, the shortest first (Nivre and Nilsson 2005)."""
    root = next(word for word, head in enumerate(heads) if head == word)
    lifted = [root if head == word else head for word, head in enumerate(heads)]

    def dominates(head: int, word: int) -> bool:
        while word not in (head, root):
            word = lifted[word]
        return word == head

    def crosses(word: int) -> bool:
        left, right = sorted((word, lifted[word]))
        return not all(dominates(lifted[word], between) for between in range(left + 1, right))

    while crossing := [word for word in range(len(lifted)) if crosses(word)]:
        word = min(crossing, key=lambda word: abs(word - lifted[word]))
        lifted[word] = lifted[lifted[word]]
    return lifted


def general_phrases(word: Word) -> list[Span]:
    """The phrases that the word heads, innermost first. Its conjuncts join it under a label such as CNP."""
    if word.relation == "cd":  # TIGER hangs the next conjunct from the conjunction
        return []
    cut = next((d.index for d in word.dependents if d.relation in _CONJUNCTS and d.index > word.index), None)
    members = [d for d in word.dependents if cut is None or d.index < cut]
    while cut is not None and members and members[-1].pos == "PUNCT" and members[-1].index > word.index:
        members.pop()
    label = "S" if word.finite or any(d.relation in _SUBJECTS for d in members) else _LABELS.get(word.pos, "XP")

    phrases = []
    markers = [d for d in members if d.relation == "case" and d.index < word.index]
    if markers and label == "NP":  # in Universal Dependencies a preposition hangs from its noun
        phrases = [word.phrase("NP", [d for d in members if d.index > markers[-1].index]), word.phrase("PP", members)]
    elif members or (label in ("NP", "S") and _stands_alone(word)):
        phrases = [word.phrase(label, members)]
    if cut is not None and word.relation not in _CONJUNCTS:
        phrases.append(word.phrase(f"C{phrases[-1].label if phrases else label}", word.dependents))
    return phrases


def _stands_alone(word: Word) -> bool:
    if word.relation in _PARTS:
        return word.parent is not None and word.parent.pos == "ADP"
    return not word.relation.startswith(("aux", "cop"))


def english_phrases(word: Word) -> list[Span]:
    """The phrases that the word heads, innermost first."""
    left = [d for d in word.dependents if d.index < word.index]
    right = [d for d in word.dependents if d.index > word.index]
    first_conjunct = next((n for n, d in enumerate(right) if d.relation in ("cc", "conj")), len(right))
    attached, conjoined = (
        (_trimmed(right[:first_conjunct]), right[first_conjunct:]) if first_conjunct < len(right) else (right, [])
    )
    # A conjunct's further conjuncts are its sisters, under the phrase that the first conjunct heads.
    heads_list = bool(conjoined) and word.relation != "conj"
    if _is_verb(word):
        return _clause(word, left, attached, conjoined if heads_list else [])
    if _is_one_word_list(word):
        return [word.phrase(_label(word), word.dependents)] if heads_list and word.relation not in _PREMODIFIERS else []
    phrases = _nominal(word, left, attached) if _label(word) == "NP" else _modifier(word, left, attached)
    if heads_list and phrases:
        phrases.append(word.phrase(phrases[-1].label, word.dependents))
    return phrases


def _is_verb(word: Word) -> bool:
    has_subject = any(d.relation in _ENGLISH_SUBJECTS for d in word.dependents)
    return has_subject or (word.pos in ("VERB", "AUX") and word.relation not in {*_AUXILIARIES, "amod", "prep"})


def _is_one_word_list(word: Word) -> bool:
    """The treebank leaves lists like `the cats and dogs` flat."""
    while word.relation == "conj" and word.parent:
        word = word.parent
    later = [d for d in word.dependents if d.index > word.index]
    if not any(d.relation == "conj" for d in later):
        return False
    while later:
        part = later.pop()
        if part.relation not in ("conj", "cc", "punct"):
            return False
        later += part.dependents
    return True


def _trimmed(words: Sequence[Word]) -> list[Word]:
    kept = list(words)
    while kept and kept[-1].relation == "punct" and kept[-1].tag != "-RRB-":
        kept.pop()
    return kept


def _label(word: Word) -> str:
    if word.relation in ("prep", "agent") or (word.pos == "ADP" and word.dependents):
        return "PP"
    if word.pos in ("NOUN", "PROPN", "PRON", "NUM", "SYM") or word.relation in {*_ENGLISH_SUBJECTS, "pobj", "dobj"}:
        return "NP"
    return {"ADJ": "ADJP", "VERB": "ADJP", "ADV": "ADVP"}.get(word.pos, "X")


def _clause(verb: Word, left: Sequence[Word], right: Sequence[Word], conjoined: Sequence[Word]) -> list[Span]:
    """The verb's VPs, one more for each auxiliary, then its S, and its SBAR if it is subordinate."""
    subject = next((d for d in reversed(left) if d.relation in _ENGLISH_SUBJECTS), None)
    after_subject = [d for d in left if subject is None or d.index > subject.index]
    complements = _trimmed(right)
    phrases = [verb.phrase("VP", complements)]
    phrases += [verb.phrase("VP", [d, *complements]) for d in reversed(after_subject) if d.relation in _AUXILIARIES]

    joins_clauses = any(part.relation in _ENGLISH_SUBJECTS for d in conjoined for part in d.dependents)
    if conjoined and not joins_clauses:
        right = [*right, *conjoined]
        phrases.append(Span("VP", phrases[-1].first, verb.phrase("VP", _trimmed(right)).last))
    opener = next((d for d in reversed(left) if d.relation == "mark" or _is_wh(d)), None)
    if opener and (verb.parent is None or opener.index > phrases[-1].first):
        opener = None
    if opener or subject or verb.relation not in ("acl", "conj") or any(d.tag == "TO" for d in left):
        phrases.append(verb.phrase("S", [*(d for d in left if not opener or d.index > opener.index), *right]))
    if joins_clauses:
        right = [*right, *conjoined]
        phrases.append(Span("S", phrases[-1].first, conjoined[-1].last))
    follows_verb = verb.parent is not None and verb.parent.index < verb.index
    is_finite = verb.finite or any(d.finite or d.tag == "MD" for d in left if d.relation in _AUXILIARIES)
    if opener or verb.relation == "relcl" or (verb.relation in ("ccomp", "acl") and follows_verb and is_finite):
        phrases.append(verb.phrase("SBAR", [*left, *right]))
    return phrases


def _is_wh(word: Word) -> bool:
    return word.tag.startswith("W") or (not _is_verb(word) and any(d.tag.startswith("W") for d in word.dependents))


def _nominal(noun: Word, left: Sequence[Word], right: Sequence[Word]) -> list[Span]:
    if noun.tag in _WH_LABELS and noun.relation != "det":
        return [noun.phrase("WHNP", [*left, *right])]
    is_quantity = noun.pos == "NUM" and any(d.relation in _QUANTITY_PARTS for d in left)
    quantity = [noun.phrase("QP", left)] if is_quantity else []
    cut = next((n for n, d in enumerate(right) if d.relation not in ("case", "nummod")), len(right))
    if noun.relation in _PREMODIFIERS and not any(d.relation == "case" for d in right):
        return quantity
    phrases = [*quantity, noun.phrase("NP", [*left, *right[:cut]])]
    if _trimmed(right[cut:]):
        phrases.append(noun.phrase("NP", [*left, *right]))
    return phrases


def _modifier(word: Word, left: Sequence[Word], right: Sequence[Word]) -> list[Span]:
    if word.relation == "prt":
        return [word.phrase("PRT", [*left, *right])]
    label = _WH_LABELS.get(word.tag, _label(word))
    modifies_verb = word.parent is not None and _is_verb(word.parent) and word.relation != "neg"
    stands_alone = label != "X" and (modifies_verb or word.relation == "conj")
    return [word.phrase(label, [*left, *right])] if left or right or stands_alone else []
