"""WMT's test sets since 2021: one XML file with the source, every reference, and perhaps systems' outputs."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from synmt.base.errors import SynmtError
from synmt.corpus.formats import Reading
from synmt.corpus.languages import language_named
from synmt.corpus.lines import normalize, whole_text

WMT_XML_START = re.compile(r"[\s\ufeff]*(<[?!][^>]*>\s*)*<dataset[\s>]")


def read_wmt_xml(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    """Each source with its first reference."""
    for source, references in read_with_references(path, reading):
        yield source, next(filter(None, references), "")


def read_with_references(path: Path, reading: Reading) -> Iterator[tuple[str, list[str]]]:
    """Each source with one reference for each translator, which is blank where that translator has none.

    As in sacreBLEU, test suites and segments that nobody translated are left out.
    """
    root = _parsed(path, reading.encoding_of(path))
    is_reversed = _is_reversed(root, path, reading)
    translators = sorted({reference.get("translator", "") for reference in root.iter("ref")})
    if wanted := reading.translators.get(path.name):
        translators = [name for name in translators if name in wanted]
        if not translators:
            raise SynmtError(f"{path} has no reference by the translator {' or '.join(wanted)}.")
    for document in root.iter("doc"):
        if "testsuite" in document.attrib:
            continue
        where = f"{path}, document {document.get('id')}"
        for original in document.iter("src"):
            translations = {ref.get("translator", ""): _segments(ref, original, where) for ref in document.iter("ref")}
            for number, source in _segments(original, original, where).items():
                if any(segments.get(number) for segments in translations.values()):
                    references = [translations.get(name, {}).get(number, "") for name in translators]
                    yield (next(filter(None, references), ""), [source]) if is_reversed else (source, references)


def _parsed(path: Path, encoding: str) -> ElementTree.Element:
    text = whole_text(path, encoding).lstrip()
    if "<!ENTITY" in text:
        raise SynmtError(f"{path} declares entities, which are never expanded. Write their text instead.")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise SynmtError(f"{path} starts as WMT's XML, but is cut off or is not XML ({error}).") from None


def _is_reversed(root: ElementTree.Element, path: Path, reading: Reading) -> bool:
    """Whether the file's references are in the experiment's source language."""
    tags = [sorted({part.get("lang", "") for part in root.iter(name)}) for name in ("src", "ref")]
    found = [[language_named(tag, reading.langs) for tag in side] for side in tags]
    wanted = [[lang] for lang in reading.langs]
    if found not in (wanted, wanted[::-1]):
        sources, references = (" and ".join(side) or "no language" for side in tags)
        raise SynmtError(
            f"{path} is WMT's XML, with sources in {sources} and references in {references}. "
            f"One such file must hold both {' and '.join(reading.langs)}."
        )
    return found != wanted


def _segments(part: ElementTree.Element, source: ElementTree.Element, where: str) -> dict[tuple[int, str], str]:
    """By paragraph and id, in order. Paragraphs count only where the source's ids start again in each."""
    ids = [segment.get("id") for segment in source.iter("seg") if "id" in segment.attrib]
    by_paragraph = len(set(ids)) < len(ids)
    paragraphs = part.findall(".//p") if by_paragraph else [part]
    segments = {}
    for number, paragraph in enumerate(paragraphs):
        for place, segment in enumerate(paragraph.iter("seg")):
            segments[number, segment.get("id", str(place))] = normalize("".join(segment.itertext()))
    lacks_paragraphs = by_paragraph and segments and len(paragraphs) != len(source.findall(".//p"))
    if lacks_paragraphs or len(segments) < len(part.findall(".//seg")):
        raise SynmtError(
            f"{where}: segment ids repeat, and the paragraphs do not show which segments belong together. "
            "Give each <seg> of the document an id of its own."
        )
    return segments
