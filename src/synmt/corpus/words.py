"""Moses tokenisation, with words left as they are written: no escapes, no normalised punctuation."""

from sacremoses import MosesDetokenizer, MosesTokenizer


class Tokenizer:
    def __init__(self, lang: str) -> None:
        self._tokenizer = MosesTokenizer(lang)
        self._detokenizer = MosesDetokenizer(lang)

    def tokenize(self, line: str) -> list[str]:
        return self._tokenizer.tokenize(line, escape=False, return_str=True).split()

    def detokenize(self, words: list[str]) -> str:
        return self._detokenizer.detokenize(words, unescape=False)
