"""`synmt compare`: output files in, scores and tests out."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from synmt.errors import SynmtError
from synmt.evaluation.outputs import ScoredOutput, compare_outputs

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_WIDE_ENCODINGS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_KANA_OR_HAN = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_HEADER = [
    "system",
    "BLEU",
    "chrF",
    "difference",
    "rises/falls/ties",
    "sign p",
    "Holm",
    "bootstrap p",
    "2-sided",
    "Holm",
]


def print_comparison(reference: Path, baseline: Path, systems: Sequence[Path], lang: str | None, as_json: bool) -> None:
    paths = [baseline, *systems]
    references = _read(reference)
    outputs = [_read(path) for path in paths]
    for path, output in zip(paths, outputs, strict=True):
        if len(output) != len(references):
            raise SynmtError(
                f"{path} has {len(output):,} lines and {reference} has {len(references):,}. "
                "An output needs one line for each reference, even if it is blank."
            )
    text = "".join(references)
    if lang not in ("zh", "ja", "ko") and 2 * len(_KANA_OR_HAN.findall(text)) > len(text):
        _warn(
            f"{reference} looks Chinese or Japanese. Without `--lang zh` or `--lang ja`, BLEU cannot split its words."
        )
    scored = compare_outputs(references, outputs, lang)
    print(json.dumps(list(map(_record, paths, scored)), indent=2) if as_json else _table(paths, scored))


def _read(path: Path) -> list[str]:
    """Lines as sacreBLEU reads them. `text_lines` normalises, and that would move the scores."""
    text = _text(path)
    if not text:
        raise SynmtError(f"{path} is empty. It needs one sentence a line.")
    lines = [line.rstrip() for line in text.removesuffix("\n").split("\n")]
    if len(lines) == 1 and "\r" in lines[0]:
        raise SynmtError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if text.startswith("\ufeff"):
        _warn(f"{path} starts with a byte-order mark. As in sacreBLEU, it is scored as part of the first word.")
    if count := sum(not unicodedata.is_normalized("NFC", line) for line in lines):
        _warn(
            f"{path} is not in Unicode's composed form (NFC) on {count:,} of its lines. "
            "As in sacreBLEU, a letter does not match its other form."
        )
    return lines


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SynmtError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    try:
        data = _DECOMPRESS.get(path.suffix.lower(), bytes)(data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise SynmtError(f"{path} is cut off or damaged ({error}). Copy or download it again.") from None
    encoding = next((name for name, marks in _WIDE_ENCODINGS.items() if data.startswith(marks)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise SynmtError(f"{path}, line {line}: these bytes are not {encoding} text. Save it as UTF-8.") from None
    if "\0" in text:
        raise SynmtError(f"{path} has a NUL byte, so it is not {encoding} text. Save it as UTF-8.")
    return text


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _record(path: Path, scored: ScoredOutput) -> dict[str, Any]:
    record: dict[str, Any] = {
        "system": str(path),
        "bleu": scored.bleu,
        "chrf": scored.chrf,
        "signature": scored.bleu_signature,
        "chrf_signature": scored.chrf_signature,
    }
    if comparison := scored.comparison:
        record |= {
            "difference": comparison.difference,
            "sign_test": asdict(comparison.sign_tests[0]),
            "sign_p_holm": comparison.sign_p_holm,
            "bootstrap_p": comparison.bootstrap_p,
            "two_sided_bootstrap_p": comparison.two_sided_bootstrap_p,
            "bootstrap_p_holm": comparison.bootstrap_p_holm,
        }
    return record


def _table(paths: Sequence[Path], scored: Sequence[ScoredOutput]) -> str:
    rows = [_HEADER, *map(_row, paths, scored)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip() for name, *cells in rows]
    notes = [
        f"BLEU: {scored[0].bleu_signature}",
        f"chrF: {scored[0].chrf_signature}",
        "`bootstrap p` is sacreBLEU's, which counts one tail. Each `Holm` corrects the column to its left.",
        "These tests see test-set noise only: they cannot tell a better method from a lucky training run.",
    ]
    return "\n".join([*lines, "", *notes])


def _row(path: Path, scored: ScoredOutput) -> list[str]:
    cells = [str(path), f"{scored.bleu:.2f}", f"{scored.chrf:.2f}"]
    if not (comparison := scored.comparison):
        return [*cells, "baseline"] + [""] * (len(_HEADER) - 4)
    signs = comparison.sign_tests[0]
    ps = [
        comparison.sign_p,
        comparison.sign_p_holm,
        comparison.bootstrap_p,
        comparison.two_sided_bootstrap_p,
        comparison.bootstrap_p_holm,
    ]
    cells += [f"{comparison.difference:+.2f}", f"{signs.rises}/{signs.falls}/{signs.ties}"]
    return cells + [f"{p:.4f}" if p >= 0.0001 else "<0.0001" for p in ps]
