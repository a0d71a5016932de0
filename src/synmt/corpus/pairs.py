"""Sentence pairs from a user's files: which files belong together, and which reader takes them."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.archives import MARKUP_SUFFIXES, describe_members, inner_name, is_archive, is_parquet, member_names
from synmt.corpus.formats import Reading
from synmt.corpus.formats.records import JSON_START, read_jsonl, read_parquet
from synmt.corpus.formats.sides import have_ids, is_numbered, read_one_side, read_sides
from synmt.corpus.formats.table import SAMPLE, read_table
from synmt.corpus.formats.tmx import read_tmx
from synmt.corpus.formats.wmt_xml import WMT_XML_START, read_with_references, read_wmt_xml
from synmt.corpus.languages import language_named, language_of_file
from synmt.corpus.lines import raw_lines, text_blocks

Pairs = Iterator[tuple[str, str]]
Reader = Callable[..., Pairs]  # takes a part's files, and then the `Reading`

_WHOLE: dict[str, Reader] = {".tsv": read_table, ".tab": read_table, ".csv": read_table, ".tmx": read_tmx}
_WHOLE |= dict.fromkeys((".jsonl", ".ndjson", ".json"), read_jsonl)
_NOT_DATA = re.compile(
    r"(^|/)(__MACOSX/|\.[^./]|(_about|readme|licen[cs]e|copying|copyright|citation|notice)([-_.][^/]*)?$)|\.(md|pdf)$",
    re.IGNORECASE,
)


class Part(NamedTuple):
    """The one or two files that one reader takes."""

    read: Reader
    files: Sequence[Path]


def read_pairs(files: Sequence[Path], reading: Reading) -> Pairs:
    """The normalised pairs of each part in turn, blank sides included."""
    # A list, so that a fault in how the files go together shows before any is read through.
    for part in list(find_parts(files, reading)):
        pairs = part.read(*part.files, reading)
        first = next(pairs, None)
        if first is None:
            raise SynmtError(f"{part.files[0]} holds no sentence.")
        yield first
        yield from pairs


def read_references(files: Sequence[Path], reading: Reading) -> list[list[str]] | None:
    """All references of each pair that `read_pairs` gives, or None if no part is of a format that can have several."""
    parts = list(find_parts(files, reading))
    if not any(part.read is read_wmt_xml for part in parts):
        return None
    found = []
    for part in parts:
        if part.read is read_wmt_xml:
            found += [references for _, references in read_with_references(part.files[0], reading)]
        else:
            found += [[target] for _, target in part.read(*part.files, reading)]
    return found


def read_further_reference(path: Path, reading: Reading) -> Iterator[tuple[str | None, str]]:
    """Each line of a file of `data.references`, with its source if the file has both sides."""
    reader = _reader(path, reading)
    if reader is read_sides and _share_with_tabs(path, reading) > 0.5:
        reader = read_table
    is_one_column = inner_name(path).suffix != ".csv" and reader is read_table and not _share_with_tabs(path, reading)
    if reader is read_sides or is_one_column or (reader is read_table and is_numbered(path, reading)):
        return ((None, line) for line in read_one_side(path, reading))
    return reader(path, reading)


def find_parts(files: Sequence[Path], reading: Reading) -> Iterator[Part]:
    """Groups the files, in order. A file with one language waits for the next file, its partner."""
    waiting: list[Path] = []
    for number, path in enumerate(files):
        group = _corpus_in(path, reading) if is_archive(path) else [path]
        reader = _reader(group[0], reading) if len(group) == 1 else read_sides
        neighbours = [other for other in files[max(number - 1, 0) : number + 2] if other != path]
        if reader is read_table and any(_are_numbered_sides(path, other, reading) for other in neighbours):
            reader = read_sides
        if reader is read_wmt_xml and number and path == files[number - 1]:
            continue  # it is named once for each side
        if reader is not read_sides or len(group) == 2:
            yield from (_lone(single, reading) for single in waiting)
            yield Part(reader, group)
            waiting = []
        elif waiting and _are_sides(waiting[0], group[0], reading):
            yield Part(reader, waiting + group)
            waiting = []
        else:
            yield from (_lone(single, reading) for single in waiting)
            waiting = group
    yield from (_lone(single, reading) for single in waiting)


def _corpus_in(archive: Path, reading: Reading) -> list[Path]:
    names = member_names(archive)
    data = [name for name in names if not _NOT_DATA.search(name)]
    paths = [archive / name for name in data]
    if len(paths) == 1:
        return paths
    source_lang, target_lang = reading.langs
    sources = [path for path in paths if language_of_file(path, reading.langs) == source_lang]
    targets = [path for path in paths if language_of_file(path, reading.langs) == target_lang]
    whole = any(_WHOLE.get(inner_name(path).suffix) in (read_table, read_tmx) for path in paths)
    if len(sources) == len(targets) == 1 and sources != targets and not whole:
        return sources + targets
    raise SynmtError(
        f"{archive} does not hold exactly one corpus in {' and '.join(reading.langs)}. It holds "
        f"{describe_members(data or names)}. Name each file that you mean by its path through the archive, such as "
        f"{(sources or paths or [archive / 'MEMBER'])[0]}"
    )


def _reader(path: Path, reading: Reading) -> Reader:
    if is_parquet(path):
        return read_parquet
    suffix = inner_name(path).suffix
    start = next(text_blocks(path, reading.encoding_of(path)))
    if suffix == ".xml" and re.search(r"<tmx[\s>]", start):
        return read_tmx
    if WMT_XML_START.match(start):
        return read_wmt_xml
    if suffix not in _WHOLE and JSON_START.match(start):
        return read_jsonl
    if reading.columns_of(path) and suffix not in _WHOLE and _share_with_tabs(path, reading) > 0.5:
        return read_table
    return _WHOLE.get(suffix, read_sides)


def _are_numbered_sides(table: Path, other: Path, reading: Reading) -> bool:
    """Whether two files that are named as tables have only ids and one language each."""
    same_kind = inner_name(table).suffix == inner_name(other).suffix in _WHOLE
    return same_kind and not reading.columns_of(table) and have_ids(table, other, reading)


def _are_sides(first: Path, second: Path, reading: Reading) -> bool:
    tabbed = [_share_with_tabs(path, reading) > 0.5 for path in (first, second)]
    if all(tabbed) and not have_ids(first, second, reading):
        raise SynmtError(
            f"{first} and {second} have tabs in most lines, so they may be two tables or two sides. For tables, set "
            "`data.columns` or end their names in .tsv; for sides, end their names in the languages' codes."
        )
    return tabbed[0] == tabbed[1]


def _lone(path: Path, reading: Reading) -> Part:
    if not _share_with_tabs(path, reading):
        raise SynmtError(
            f"{path} has no matching file for the other language. List one-language files in pairs, source first. A "
            "file with both languages must be a .tsv, .csv, .tmx, .jsonl or .parquet. Further references go under "
            "`data.references`."
        )
    return Part(read_table, [path])


def _share_with_tabs(path: Path, reading: Reading) -> float:
    """The share of the first lines that have a tab, or 0 if the suffix marks the file as one language's side."""
    suffix = inner_name(path).suffix
    if suffix in MARKUP_SUFFIXES or language_named(suffix[1:], reading.langs):
        return 0
    lines = [line.strip() for line in islice(raw_lines(path, reading.encoding_of(path)), SAMPLE) if line.strip()]
    return sum("\t" in line for line in lines) / max(len(lines), 1)
