"""The `auto` tokeniser. It only cuts: a line's words, joined again, are its characters without the spaces."""

import logging
import shlex
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate

import regex

from synmt.base.errors import SynmtError
from synmt.engine.job import is_installed

# The distributions that segment each language. `pip install 'synmt[LANGUAGE]'` brings them.
SEGMENTERS = {"ja": ("fugashi", "unidic-lite"), "th": ("pythainlp",), "zh": ("jieba",)}
MAX_WORDS = 1000  # in a sentence that is translated

_TOKEN = regex.compile(
    r"""
    \p{Cf}*                                         # invisible characters go with a neighbour
    (?: [\p{L}\p{N}]
        (?: [\p{L}\p{N}\p{M}\u200c\u200d\xad\u2060]   # letters with their marks and joiners
          | [-‐'’._·׳״] (?=[\p{L}\p{N}])              # well-known, İzmir'e, example.org
          | (?<=\d) [,:/] (?=\d)                      # 1,000 and 12:30
        )*+ \u0f0b?                                 # Tibetan's mark after each syllable
      | \.{2,} | -{2,}
      | \X                                          # any other character, as a reader sees one
    )
    [\p{Cf}\p{M}]*
    """,
    regex.VERBOSE,
)
# Treebanks, and so parsers, have these as words of their own: `is n't`, `John 's`, `l' homme`.
_ELISION = r"(?i)(?<=^(?:[cdjlmnst]|\w*qu|\w*ll|un|quest)['’])(?=\w)"
_CLITICS = {"en": r"(?i)(?<=\w)(?=n['’]t$|['’](?:s|d|m|re|ve|ll)$)"} | dict.fromkeys(("fr", "it", "ca"), _ELISION)
_INITIALS = regex.compile(r"\p{L}(?:\.\p{L})+")

_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}"
_UNSPACED_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = regex.compile(f"[{_IDEOGRAPHIC}{_UNSPACED_ALPHABETS}]")
_IDEOGRAPH = regex.compile(f"[{_IDEOGRAPHIC}]")
_CHARACTERS_A_WORD = {"ideographic": 2, "alphabetic": 4}  # roughly, in the scripts without spaces
_CONTINUATION = regex.compile(r"[\p{M}\p{Cf}]")
_LONGEST_RUN = 2000  # characters for a segmenter at once; MeCab crashes on far longer ones


class WordSplitter:
    """Splits at spaces and punctuation in any script, and with a segmenter in Chinese, Japanese and Thai."""

    def __init__(self, lang: str) -> None:
        self._clitics = regex.compile(_CLITICS[lang]) if lang in _CLITICS else None
        self._abbreviations = _abbreviations(lang)
        self._segment = _segmenter(lang) if lang in SEGMENTERS else None
        self._split = lru_cache(maxsize=100_000 if self._segment is None else 0)(self._split_chunk)

    def tokenize(self, line: str) -> list[str]:
        """The words of a normalised line."""
        words: list[str] = []
        chunks = line.split()
        for number, chunk in enumerate(chunks, 1):
            words += self._split(chunk, number == len(chunks))
        return words

    def _split_chunk(self, chunk: str, ends_line: bool) -> list[str]:
        """The words of what stands between two spaces."""
        words: list[str] = []
        tokens = _TOKEN.findall(chunk)
        for number, token in enumerate(tokens, 1):
            is_last = ends_line and number == len(tokens)
            if token == "." and words and not is_last and self._is_abbreviation(words[-1]):
                words[-1] += token
            elif self._segment and _UNSPACED.search(token):
                words += _segmented(token, self._segment)
            else:
                words += self._clitics.split(token) if self._clitics else [token]
        return words

    def _is_abbreviation(self, word: str) -> bool:
        return word in self._abbreviations or bool(_INITIALS.fullmatch(word))


def _abbreviations(lang: str) -> set[str]:
    """Moses' list of the words that keep their period, where it has one for the language."""
    from sacremoses.corpus import NonbreakingPrefixes

    lists = NonbreakingPrefixes()
    return set(lists.words(lang)) if lang in lists.available_langs else set()


def _segmented(run: str, segment: Callable[[str], Sequence[str]]) -> list[str]:
    words: list[str] = []
    for start in range(0, len(run), _LONGEST_RUN):
        for word in segment(run[start : start + _LONGEST_RUN]):
            if words and _CONTINUATION.match(word):  # a segmenter may cut before a mark that it does not know
                words[-1] += word
            else:
                words.append(word)
    return words


def check_segmenter(lang: str) -> None:
    """Refuses a language whose segmenter is not installed."""
    if missing := [name for name in SEGMENTERS.get(lang, ()) if not is_installed(name)]:
        raise SynmtError(
            f"Splitting `{lang}` into words needs {' and '.join(missing)}. In synmt's folder, run "
            f"`pip install '.[{lang}]'`. For text that is segmented already, set `data.tokenizer` to `none`."
        )


def _segmenter(lang: str) -> Callable[[str], Sequence[str]]:
    check_segmenter(lang)
    if lang == "ja":
        import fugashi
        import unidic_lite

        folder = shlex.quote(unidic_lite.DICDIR)  # by its path, or fugashi would prefer any other UniDic
        tagger = fugashi.GenericTagger(f"-r {folder}/mecabrc -d {folder}")
        return lambda run: [node.surface for node in tagger(run)]
    if lang == "zh":
        import jieba

        jieba.setLogLevel(logging.WARNING)
        return jieba.lcut
    from pythainlp.tokenize import newmm

    return lambda run: newmm.segment(run, safe_mode=True)


def estimated_length(words: Sequence[str]) -> int:
    """The number of words, where a clause in a script without spaces counts as the words that it probably holds."""
    if not _UNSPACED.search("".join(words)):
        return len(words)
    length = 0
    for word in words:
        script = "ideographic" if _IDEOGRAPH.search(word) else "alphabetic"
        length += max(1, len(_UNSPACED.findall(word)) // _CHARACTERS_A_WORD[script])
    return length


def is_unsegmented(sentences: Sequence[Sequence[str]]) -> bool:
    """Whether these sentences' words are mostly whole clauses."""
    return sum(map(estimated_length, sentences)) > 2 * sum(map(len, sentences))


def spaces_between(text: str, words: Sequence[str]) -> list[bool]:
    """For each word but the first, whether the text has a space before it."""
    chunks = text.split()
    spaces = set(accumulate(map(len, chunks)))  # as numbers of characters before each, spaces aside
    starts = list(accumulate(map(len, words[:-1])))
    characters, spelled = "".join(chunks), "".join(words)
    if len(characters) != len(spelled):  # the leaves of given trees may respell the text
        places: dict[int, int] = {}
        for in_words, in_text, size in SequenceMatcher(None, spelled, characters, False).get_matching_blocks():
            places |= {in_words + step: in_text + step for step in range(size + 1)}
        starts = [places.get(start, -1) for start in starts]
    return [start in spaces for start in starts]
