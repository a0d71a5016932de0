"""A published model's own tokeniser, with its prefix and language tags, and the subwords that cover each word."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoConfig, AutoTokenizer

from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_json
from synmt.corpus.languages import language_named, language_of
from synmt.subwords.vocabulary import SPECIALS
from synmt.trees.tree import Range

PROMPT = "prompt.json"
MODEL_TYPES = ("t5", "marian", "m2m_100")
# In synmt's arrays a published model's ids follow our own special symbols, so that batches are built alike for all.
ID_OFFSET = len(SPECIALS)

_SPACE = "▁"
_UNKNOWN = "\ufffd"


class Encoded(NamedTuple):
    """A sentence as a model reads it. A source has its prefix, tag and end token; a target has only its text."""

    ids: list[int]  # with `ID_OFFSET`
    pieces: list[str]
    words: list[Range]  # the first and last piece of each word


class Tokenizer:
    """`lead` has the ids that the decoder reads before a translation: its start token, and any language tag."""

    def __init__(self, tokenizer: Any, prefix: str, lead: list[int], longest: int | None) -> None:
        self._tokenizer, self.prefix, self.lead = tokenizer, prefix, lead
        self.longest = longest  # the most positions that the model has, if it has a limit
        self._special = set(tokenizer.all_special_ids)

    @classmethod
    def adopt(cls, folder: Path, langs: Sequence[str], prefix: str | None, tags: Sequence[str] | None) -> "Tokenizer":
        """From a folder as it was published. What the settings leave unset is found from the two languages."""
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type not in MODEL_TYPES:
            raise SynmtError(f"This is a `{config.model_type}` model. synmt can use T5, Marian and M2M-100 or NLLB.")
        tokenizer, lead = (
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
            [config.decoder_start_token_id],
        )
        if config.model_type == "t5":
            prefix = _task_prefix(config, langs) if prefix is None else prefix
        elif config.model_type == "m2m_100":
            is_nllb = "Nllb" in type(tokenizer).__name__
            known = tokenizer.additional_special_tokens if is_nllb else list(tokenizer.lang_code_to_id)
            source, target = (_tag(known, lang, tags[side] if tags else None) for side, lang in enumerate(langs))
            # Given when it loads, the two are also saved with it.
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, src_lang=source, tgt_lang=target)
            lead.append(tokenizer.convert_tokens_to_ids(target) if is_nllb else tokenizer.get_lang_id(target))
        elif (known := tokenizer.supported_language_codes) and not (prefix or "").startswith(">>"):
            tag = _tag([code.strip("<>") for code in known], langs[1], tags[1].strip("<>") if tags else None)
            prefix = f">>{tag}<< {prefix or ''}"
        longest = config.max_position_embeddings if config.model_type == "marian" else None
        return cls(tokenizer, prefix or "", lead, longest)

    @classmethod
    def load(cls, folder: Path) -> "Tokenizer":
        """What `save` wrote."""
        return cls(AutoTokenizer.from_pretrained(folder, trust_remote_code=False), **read_json(folder / PROMPT))

    def save(self, folder: Path) -> None:
        """As plain `transformers` loads it, with one more file."""
        self._tokenizer.save_pretrained(folder)
        write_json(folder / PROMPT, {"prefix": self.prefix, "lead": self.lead, "longest": self.longest})

    def encode(self, side: str, text: str, words: Sequence[str] = ()) -> Encoded:
        """`side` is `source` or `target`. A blank sentence has no ids at all."""
        if not text:
            return Encoded([], [], [])
        given = {"text": self.prefix + text} if side == "source" else {"text_target": text}
        found = self._tokenizer(**given, split_special_tokens=True, return_special_tokens_mask=True, verbose=False)
        ids, spelled = [], []
        for number, is_added in zip(found["input_ids"], found["special_tokens_mask"], strict=True):
            if not is_added and number in self._special:  # such as `</s>` in the text, which must not end it
                ids.append(self._tokenizer.unk_token_id)
                spelled.append(_UNKNOWN)
            elif not is_added or side == "source":
                ids.append(number)
                spelled.append("" if is_added else self._tokenizer.convert_ids_to_tokens(number))
        prefix = self.prefix.split() if side == "source" else []
        ranges = covering_pieces([*prefix, *words], spelled)[len(prefix) :] if words and ids else []
        return Encoded([number + ID_OFFSET for number in ids], self._tokenizer.convert_ids_to_tokens(ids), ranges)

    def check_length(self, text: str, encoded: Encoded) -> None:
        """Refuses a sentence that has more subwords than the model has positions."""
        if self.longest and len(encoded.ids) + len(self.lead) > self.longest:
            raise SynmtError(f"The line {text[:40]!r}… is over this model's {self.longest} subwords. Split it.")

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Of ids with `ID_OFFSET`. A model's output layer may have spare rows, which stand for no piece."""
        found = self._tokenizer.convert_ids_to_tokens([number - ID_OFFSET for number in ids])
        return [piece or self._tokenizer.unk_token for piece in found]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of ids with `ID_OFFSET`, on one line."""
        return " ".join(self._tokenizer.decode([n - ID_OFFSET for n in ids], skip_special_tokens=True).split())

    def lacks(self, side: str, character: str) -> bool:
        """Whether the vocabulary has no way to write this character."""
        given = {"text" if side == "source" else "text_target": character}
        return self._tokenizer.unk_token_id in self._tokenizer(**given, add_special_tokens=False)["input_ids"]


def _task_prefix(config: Any, langs: Sequence[str]) -> str:
    task = (config.task_specific_params or {}).get("translation_{}_to_{}".format(*map(language_of, langs)))
    if not task:
        raise SynmtError(
            f"This T5 model names no prefix for {langs[0]} to {langs[1]}. Give `prefix`, such as "
            "'translate English to German: ', or '' for none."
        )
    return task["prefix"]


def _tag(known: Sequence[str], lang: str, given: str | None) -> str:
    if given and given not in known:
        raise SynmtError(f"tags: the model has no language tag {given!r}. Its tags look like {known[0]!r}.")
    matching = [given] if given else [tag for tag in known if language_named(tag, [lang], known_only=True)]
    if len(matching) != 1:
        found = f"several tags for `{lang}`: {', '.join(matching)}" if matching else f"no tag that is known as `{lang}`"
        raise SynmtError(f"The model has {found}. Give the source's and the target's, as `tags: [A, B]`.")
    return matching[0]


def covering_pieces(words: Sequence[str], pieces: Sequence[str]) -> list[Range]:
    """The first and last piece of each word, by the offsets of their characters. Two words may share a piece."""
    written = "".join(words)
    read, piece_of = "", []
    for number, piece in enumerate(pieces):
        characters = piece.replace(_SPACE, "")
        read += characters
        piece_of += [number] * len(characters)
    if not read:
        return [(0, 0)] * len(words)

    # For each character of the words, its first and last piece. The tokeniser may have respelled or dropped some.
    covers: list[Range] = []
    for kind, start, end, first, stop in _differences(written, read):
        if kind == "equal":
            covers += [(number, number) for number in piece_of[first:stop]]
        else:
            first = min(first, len(read) - 1)
            covers += [(piece_of[first], piece_of[max(stop - 1, first)])] * (end - start)

    ranges, offset = [], 0
    for word in words:
        first, last = covers[offset][0], covers[offset + len(word) - 1][1]
        has_own_space = first > 0 and pieces[first - 1] == _SPACE
        ranges.append((first - has_own_space, last))
        offset += len(word)
    return ranges


def _differences(written: str, read: str) -> Sequence[tuple[str, int, int, int, int]]:
    if written == read:
        return [("equal", 0, len(read), 0, len(read))]
    return SequenceMatcher(None, written, read, autojunk=False).get_opcodes()
