"""A published model's own tokeniser, with its prefix and language tags, and the subwords that cover each word."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Self

from transformers import AutoConfig, AutoTokenizer

from synmt.base.errors import SynmtError
from synmt.base.files import read_json, write_json
from synmt.corpus.languages import language_named, language_of
from synmt.corpus.sets import Written
from synmt.models.codec import Codec
from synmt.subwords.streams import Encoded
from synmt.subwords.vocabulary import MAX_SUBWORDS, SPECIALS
from synmt.trees.tree import Range

PROMPT = "prompt.json"
MODEL_TYPES = ("t5", "marian", "m2m_100")
# In synmt's arrays a published model's ids follow our own special symbols, so that batches are built alike for all.
ID_OFFSET = len(SPECIALS)

_SPACE = "▁"
UNKNOWN_MARK = "⁇"  # in a translation, as SentencePiece writes it. `<unk>` would count as three words in BLEU.


class PublishedCodec(Codec):
    """A source has its prefix, its tag and its end token, and a target has only its text.

    `lead` has the ids that the decoder reads before a translation: its start token, and any language tag.
    """

    def __init__(self, tokenizer: Any, prefix: str, lead: list[int], longest: int | None) -> None:
        self._tokenizer = tokenizer
        self.prefix = prefix
        self.lead = lead
        self.longest = longest  # the most positions that the model has, if it has a limit
        self.most_subwords = min(longest - len(lead), MAX_SUBWORDS) if longest else MAX_SUBWORDS
        self.unknown = tokenizer.unk_token_id + ID_OFFSET
        self._special = set(tokenizer.all_special_tokens)
        tokenizer.clean_up_tokenization_spaces = False  # its rules are for English, and would remove spaces that count
        # Such a Marian tokeniser looks every id up in the target's vocabulary, but special ones in the source's.
        self._pieces_by_side: dict[str, dict[int, str]] = {}
        if getattr(tokenizer, "separate_vocabs", False):
            source_pieces = {number: piece for piece, number in tokenizer.encoder.items()}
            self._pieces_by_side = {"source": source_pieces, "target": tokenizer.decoder}

    @classmethod
    def adopt(cls, folder: Path, langs: Sequence[str], prefix: str | None, tags: Sequence[str] | None) -> Self:
        """From a folder as it was published. What the settings leave unset is found from the two languages."""
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type not in MODEL_TYPES:
            raise SynmtError(f"This is a `{config.model_type}` model. synmt can use T5, Marian and M2M-100 or NLLB.")
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        lead = [config.decoder_start_token_id]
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
    def load(cls, folder: Path) -> Self:
        """What `save` wrote."""
        return cls(AutoTokenizer.from_pretrained(folder, trust_remote_code=False), **read_json(folder / PROMPT))

    def save(self, folder: Path) -> None:
        """As plain `transformers` loads it, with one more file."""
        self._tokenizer.save_pretrained(folder)
        write_json(folder / PROMPT, {"prefix": self.prefix, "lead": self.lead, "longest": self.longest})

    def encode(self, side: str, text: str, words: Sequence[str]) -> Encoded:
        if not text:
            return Encoded([], [], [])
        prefix = self.prefix if side == "source" else ""
        ids, is_added = self._ids(side, prefix, text)
        pieces = self._pieces(side, ids)
        spelled = []
        for piece, added in zip(pieces, is_added, strict=True):
            spelled.append("" if added else piece.replace(self._tokenizer.unk_token, UNKNOWN_MARK))
        ranges = covering_pieces([*prefix.split(), *words], spelled)[len(prefix.split()) :] if words and ids else []
        return Encoded([number + ID_OFFSET for number in ids], pieces, ranges)

    def _ids(self, side: str, prefix: str, text: str) -> tuple[list[int], list[bool]]:
        """The model's own ids, and which of them are its tag or its end token. Only a source has those."""
        argument = "text" if side == "source" else "text_target"
        options = {"add_special_tokens": side == "source", "return_special_tokens_mask": True, "verbose": False}
        if not any(token in text for token in self._special):
            found = self._tokenizer(**{argument: prefix + text}, **options, split_special_tokens=False)
            return found["input_ids"], list(map(bool, found["special_tokens_mask"]))
        # A special token in the prefix is meant as one. In the text it is spelled out, or `</s>` would end the text.
        found = self._tokenizer(**{argument: text}, **options, split_special_tokens=True)
        ids = found["input_ids"]
        is_added = list(map(bool, found["special_tokens_mask"]))
        for place, piece in enumerate(self._pieces(side, ids)):
            if piece in self._special and not is_added[place]:
                ids[place] = self._tokenizer.unk_token_id
        prefix_ids = self._tokenizer(prefix.strip(), add_special_tokens=False, split_special_tokens=False)["input_ids"]
        start = is_added.index(False)
        ids[start:start] = prefix_ids
        is_added[start:start] = [False] * len(prefix_ids)
        return ids, is_added

    def _pieces(self, side: str, own_ids: Sequence[int]) -> list[str]:
        """A model's output layer may have spare rows, which stand for no piece."""
        if table := self._pieces_by_side.get(side):
            found = list(map(table.get, own_ids))
        else:
            found = self._tokenizer.convert_ids_to_tokens(own_ids)
        return [piece or self._tokenizer.unk_token for piece in found]

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self._pieces("target", [number - ID_OFFSET for number in ids])

    def decode(self, pieces: Sequence[str]) -> Written:
        """An unknown piece leaves a mark."""
        marked = [UNKNOWN_MARK if piece == self._tokenizer.unk_token else piece for piece in pieces]
        text = self._tokenizer.convert_tokens_to_string([piece for piece in marked if piece not in self._special])
        return Written([], " ".join(text.split()))

    def lacks(self, side: str, character: str) -> bool:
        """The prefix does not count."""
        return self._tokenizer.unk_token_id in self._ids(side, "", character)[0]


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
        raise SynmtError(f"The model has {found}. Give the source and target tags as `tags: [A, B]`.")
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
