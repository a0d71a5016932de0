"""`synmt compare`: output files in, scores and tests out."""

import json
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import mode
from typing import Any

from synmt.base.errors import SynmtError
from synmt.corpus.lines import MAX_LINE_CHARACTERS, text_blocks
from synmt.evaluation.metrics import BleuTokenizer, bleu_tokenizer, check_lines
from synmt.report.sections import Table, aligned
from synmt.verdicts.answers import signed
from synmt.verdicts.outputs import ScoredOutput, compare_outputs

# A test set is scored in memory. WMT's have 3,000 lines and half a million characters.
MAX_LINES, MAX_CHARACTERS = 200_000, 20_000_000
_HEADER = [
    "system", "BLEU", "chrF", "difference", "rises/falls/ties", "sign p", "Holm", "bootstrap p", "2-sided", "Holm",
]  # fmt: skip


def print_comparison(
    reference: Path,
    paths: Sequence[Path],
    lang: str | None,
    tokenizer: BleuTokenizer | None,
    num_refs: int | None,
    as_json: bool,
) -> None:
    """Prints each file's scores, and each one's tests against the first, as a table or as JSON."""
    references = _split_references(read_output(reference), reference, num_refs)
    outputs = [read_output(path) for path in paths]
    for path, output in zip(paths, outputs, strict=True):
        check_lines(output, str(path), references[0], str(reference))
    if lang and not tokenizer:
        tokenizer = bleu_tokenizer(lang)
    scored = compare_outputs(references, outputs, tokenizer)
    print(json.dumps(list(map(_record, paths, scored)), indent=2) if as_json else _table(paths, scored))


def _split_references(lines: list[str], path: Path, count: int | None) -> list[list[str]]:
    """The lines of each reference. Without a `count`, a file has several if most of its lines have tabs."""
    if count is None:
        tabbed = [line.count("\t") for line in lines if "\t" in line]
        count = 1 + mode(tabbed) if 2 * len(tabbed) > len(lines) else 1
        if count > 1:
            warn(f"{path} is read as {count} references per line, split at its tabs. `--num-refs 1` reads one.")
        elif tabbed:
            warn(f"{path} has tabs in {len(tabbed):,} of its lines. They are read as spaces, in one reference.")
    if count == 1:
        return [lines]
    rows = [line.split("\t") if line.strip() else [""] * count for line in lines]
    for number, row in enumerate(rows, 1):
        if len(row) != count:
            raise SynmtError(
                f"{path}, line {number} has {len(row)} tab-separated reference(s), but {count} are expected. Fix the "
                "line, or give `--num-refs 1` if the tabs are part of the text."
            )
    return [list(stream) for stream in zip(*rows, strict=True)]


def read_output(path: Path) -> list[str]:
    """The file's lines as sacreBLEU reads them. `text_lines` would normalise them, and move the scores."""
    text = _text(path)
    if not text:
        raise SynmtError(f"{path} is empty. It needs one sentence per line.")
    lines = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")]  # a last tab may end a blank reference
    if len(lines) == 1 and "\r" in lines[0]:
        raise SynmtError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise SynmtError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. Give one sentence per line.")
    if text.startswith("\ufeff"):
        warn(f"{path} starts with a byte-order mark. As in sacreBLEU, it is scored as part of the first word.")
    if count := sum(not unicodedata.is_normalized("NFC", line) for line in lines):
        warn(
            f"{path} is not in Unicode's composed form (NFC) on {count:,} of its lines. As in sacreBLEU, the composed "
            "and decomposed forms of a letter do not match."
        )
    return lines


def _text(path: Path) -> str:
    text, lines = "", 0
    for block in text_blocks(path):
        text += block
        lines += block.count("\n")
        if lines > MAX_LINES or len(text) > MAX_CHARACTERS:
            raise SynmtError(
                f"{path} is over the limit for a test set: {MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters."
            )
    return text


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
    _, *lines = aligned(Table("compare", "", _HEADER, list(map(_row, paths, scored))))
    notes = [
        f"BLEU: {scored[0].bleu_signature}",
        f"chrF: {scored[0].chrf_signature}",
        "`bootstrap p` is sacreBLEU's, which is one-tailed. Each `Holm` column corrects the p-values to its left.",
        "These tests cover only test-set noise. They cannot separate a better method from variation between seeds.",
    ]
    return "\n".join([*lines, "", *notes])


def _row(path: Path, scored: ScoredOutput) -> list[str]:
    cells = [str(path), f"{scored.bleu:.2f}", f"{scored.chrf:.2f}"]
    comparison = scored.comparison
    if not comparison:
        return [*cells, "baseline"] + [""] * (len(_HEADER) - 4)
    signs = comparison.sign_tests[0]
    ps = [comparison.sign_p, comparison.sign_p_holm]
    ps += [comparison.bootstrap_p, comparison.two_sided_bootstrap_p, comparison.bootstrap_p_holm]
    cells += [signed(comparison.difference), f"{signs.rises}/{signs.falls}/{signs.ties}"]
    return cells + [f"{p:.4f}" if p >= 0.0001 else "<0.0001" for p in ps]


def warn(message: str) -> None:
    """On standard error, so that `--json` stays parsable."""
    print(f"Warning: {message}", file=sys.stderr)
