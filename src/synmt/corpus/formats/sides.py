"""Two files that hold one language each: plain text, lines with ids, WMT SGML, IWSLT XML or IWSLT's train.tags."""

import html
import re
from collections.abc import Iterator
from itertools import chain, islice, repeat, zip_longest
from pathlib import Path
from typing import NamedTuple

from synmt.base.errors import SynmtError
from synmt.corpus.archives import MARKUP_SUFFIXES, inner_name
from synmt.corpus.formats import Reading
from synmt.corpus.formats.fields import IDENTIFIER
from synmt.corpus.formats.table import SAMPLE
from synmt.corpus.languages import CODES, language_of, language_of_file
from synmt.corpus.lines import MAX_LINE_CHARACTERS, normalize, raw_lines, text_lines

_SGML_START = re.compile(r"<(\?xml|mteval|srcset|refset|tstset|doc|seg)[\s>]", re.IGNORECASE)
_SGML_TAG = re.compile(r"<(/?seg|doc)(\s[^<>]*)?>", re.IGNORECASE)
_ID = re.compile(r"""\s(?:doc)?id\s*=\s*["']?([^\s"'/]*)""", re.IGNORECASE)
# Without the semicolon, as in R&D or a URL's &copy=1, an ampersand is text.
_REFERENCE = re.compile(r"&(amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_TALK_DETAILS = re.compile(r"</?(url|keywords|talkid|speaker|translator|reviewer|doc)[\s>]")
_TALK_TEXT = re.compile(r"</?(title|description|transcript)>")
_ID_HEADER = "id"


class Segment(NamedTuple):
    label: str  # its id and document, where the format has them
    text: str


def read_sides(source: Path, target: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """Pairs the two files' segments in order, and refuses files whose ids or lengths differ."""
    _check_order(source, target, reading)
    read = _numbered_segments if have_ids(source, target, reading) else _segments
    sources = read(source, reading.encoding_of(source))
    targets = read(target, reading.encoding_of(target))
    paired = 0
    for number, (left, right) in enumerate(zip_longest(sources, targets), 1):
        if left and right:
            paired = number
            if left.label and right.label and left.label != right.label:
                raise SynmtError(
                    f"Segment {number:,} is {left.label} in {source} and {right.label} in {target}. "
                    "Both sides need the same segments in the same order."
                )
            yield left.text, right.text
        elif (left or right).text:  # blank lines that only trail one file shift nothing
            longer = number + sum(1 for _ in chain(sources, targets))
            source_count, target_count = (longer, paired) if left else (paired, longer)
            raise SynmtError(
                f"{source} has {source_count:,} lines and {target} has {target_count:,}. Both sides need one sentence "
                "per line; `synmt pairs` shows how they are read."
            )


def read_one_side(path: Path, reading: Reading) -> Iterator[str]:
    """The sentences of one such file."""
    read = _numbered_segments if is_numbered(path, reading) else _segments
    return (segment.text for segment in read(path, reading.encoding_of(path)))


def have_ids(source: Path, target: Path, reading: Reading) -> bool:
    """Whether both files have `ID<TAB>sentence`: with numbers in the ids, or with the same ids."""
    numbered = [path for path in (source, target) if is_numbered(path, reading)]
    if len(numbered) == 1 and language_of_file(numbered[0], reading.langs):
        raise SynmtError(
            f"{numbered[0]} has an id and a tab before each sentence, and the other side's file does not. Remove the "
            "ids, as `cut -f 2` does, or give both files the same ids."
        )
    ids = _ids(source, reading)
    return len(numbered) == 2 or (len(ids) > 1 and ids == _ids(target, reading))


def is_numbered(path: Path, reading: Reading) -> bool:
    """Whether the lines start with an id that has a number in it, and a tab."""
    ids = [name for name in _ids(path, reading) if name.lower() != _ID_HEADER]
    return bool(ids) and all(map(IDENTIFIER.fullmatch, ids))


def _ids(path: Path, reading: Reading) -> list[str]:
    """Those of the first lines, or none unless each has one word, one tab and its text."""
    ids = []
    for line in islice(raw_lines(path, reading.encoding_of(path)), SAMPLE):
        if normalize(line):
            name, tab, text = line.partition("\t")
            if not tab or len(name.split()) != 1 or "\t" in text.strip():
                return []
            ids.append(normalize(name))
    return ids


def _numbered_segments(path: Path, encoding: str) -> Iterator[Segment]:
    for number, line in enumerate(raw_lines(path, encoding), 1):
        name, tab, text = line.partition("\t")
        if not tab and len(line.split()) > 1:
            raise SynmtError(f"{path}, line {number} has no tab after an id, unlike the lines before it.")
        if (name := normalize(name)) and not (number == 1 and name.lower() == _ID_HEADER):
            yield Segment(f"id {name}", normalize(text))


def _check_order(source: Path, target: Path, reading: Reading) -> None:
    first, second = langs = reading.langs
    named = [language_of_file(path, langs) for path in (source, target)]
    both_certain = all(named) and all(language_of(lang) in CODES for lang in langs)
    for path, found, wanted in zip((source, target), named, langs, strict=True):
        if found != wanted and (found in langs or both_certain):
            raise SynmtError(
                f"{path} is `{found}` by its name, but is given as the `{wanted}` file: the languages are {first} and "
                f"{second}, and the source's file comes first. Change the files' order, their names, or `data.langs`."
            )
    reference = rf"(^|[._-])(ref|reference|target|tgt|trg|{re.escape(second.lower())})[._-]?(\d+|[a-d])?(\.txt)?$"
    if not named[0] and all(re.search(reference, inner_name(path).name) for path in (source, target)):
        raise SynmtError(
            f"{source} and {target} are both references by their names, and the first would be read as a source. "
            "Give a set its source and one reference, and list the other references under `data.references`."
        )


def _segments(path: Path, encoding: str) -> Iterator[Segment]:
    """The file's name and its first line with text decide the format."""
    rest = text_lines(path, encoding)
    blanks, start = 0, ""
    for start in rest:
        if start:
            break
        blanks += 1
    lines, name = chain(repeat("", blanks), [start] if start else [], rest), inner_name(path)
    if name.name.startswith("train.tags") or re.fullmatch("<url>.*</url>", start):
        sentences = (line for line in lines if not _TALK_DETAILS.match(line))
        yield from (Segment("", normalize(_TALK_TEXT.sub("", line))) for line in sentences)
    elif name.suffix in MARKUP_SUFFIXES or _SGML_START.match(start):
        yield from _sgml_segments(lines, path)
    else:
        yield from (Segment("", line) for line in lines)


def _sgml_segments(lines: Iterator[str], path: Path) -> Iterator[Segment]:
    document = label = text = ""
    opened, found = 0, False  # `opened` is the line of the <seg> that is not closed yet, or 0
    for number, line in enumerate(lines, 1):
        position = 0
        for tag in _SGML_TAG.finditer(line):
            kind, attributes = tag[1].lower(), tag[2] or ""
            named = _ID.search(attributes)
            identifier = named[1] if named else ""
            if bool(opened) != (kind == "/seg"):
                raise _unmatched(path, opened or number)
            if kind == "doc":
                document = f" of document {identifier}" if identifier else ""
            elif kind == "/seg":
                text += line[position : tag.start()]
                yield Segment(label, normalize(_REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)))
                opened = 0
            else:
                label = f"id {identifier}{document}" if identifier else ""
                text, position, found = "", tag.end(), True
                if attributes.endswith("/"):
                    yield Segment(label, "")
                else:
                    opened = number
        if opened:
            text += f"{line[position:]} "
            if len(text) > MAX_LINE_CHARACTERS:
                raise SynmtError(f"{path}, line {opened}: this segment has over {MAX_LINE_CHARACTERS:,} characters.")
    if opened:
        raise _unmatched(path, opened)
    if not found:
        raise SynmtError(f"{path} has no <seg> element, so it is neither WMT SGML nor IWSLT XML.")


def _unmatched(path: Path, line: int) -> SynmtError:
    return SynmtError(f"{path}, line {line}: <seg> and </seg> do not match. Fix the line, or copy the file again.")
