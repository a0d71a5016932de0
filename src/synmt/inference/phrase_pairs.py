"""Two trees and the phrases that are paired in them, as text and as SVG."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from synmt.report.sections import Table, aligned
from synmt.trees.tree import Span, Tree

_COLOURS = ("#0072B2", "#C24E00", "#007A59", "#A8487E", "#8A6100", "#5544AA")
_CHARACTER, _ROW, _GAP = 8.5, 42, 16  # pixels


class PhrasePair(NamedTuple):
    """A source phrase with its best target phrase."""

    source: int  # a place in its tree's `spans()`
    target: int
    score: float
    confident: bool  # whether it passes the last gate


def as_text(source: Tree, target: Tree, pairs: Sequence[PhrasePair]) -> list[str]:
    """Both trees as indented outlines, and then a table of the pairs."""
    lines = []
    source_marks, target_marks = _marks(pairs)
    for title, tree, marks in (("Source", source, source_marks), ("Target", target, target_marks)):
        lines.append(title)
        for number, (span, parents) in enumerate(zip(tree.spans(), _ancestors(tree.spans()), strict=True)):
            lines.append("  " * (1 + len(parents)) + _name(span.label, marks.get(number)) + f"  {_words(tree, span)}")
        lines.append("")
    rows = []
    for pair in pairs:
        left, right = source.spans()[pair.source], target.spans()[pair.target]
        phrases = [f"{left.label}: {_words(source, left)}", f"{right.label}: {_words(target, right)}"]
        rows.append([_name("", source_marks.get(pair.source)).strip(), *phrases, f"{pair.score:.2f}"])
    title = "The best target phrase for each source phrase. Numbered pairs pass the gate."
    return lines + aligned(Table("pairs", title, ["", "source", "target", "score"], rows, text_columns=3))


def as_svg(source: Tree, target: Tree, pairs: Sequence[PhrasePair]) -> str:
    """The source's tree above its words and the target's below, so that the two sentences meet."""
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "14"})
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    above, below = _levels(source), _levels(target)
    marks, middle = _marks(pairs), (above + 0.6) * _ROW
    width = max(_draw(svg, source, marks[0], middle, -1), _draw(svg, target, marks[1], middle + 0.8 * _ROW, 1), 560)
    bottom = middle + (below + 1.7) * _ROW
    _text(svg, width / 2, bottom, "Phrases with the same number are a pair whose score passes the gate.", fill="#555")
    height = bottom + 20
    svg.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    return tostring(svg, encoding="unicode")


def _marks(pairs: Sequence[PhrasePair]) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
    """For each side, the numbers of the confident pairs that each span is in."""
    sides: tuple[dict[int, list[int]], dict[int, list[int]]] = ({}, {})
    for number, pair in enumerate((pair for pair in pairs if pair.confident), 1):
        sides[0].setdefault(pair.source, []).append(number)
        sides[1].setdefault(pair.target, []).append(number)
    return sides


def _name(label: str, marks: list[int] | None) -> str:
    return label + (f" [{','.join(map(str, marks))}]" if marks else "")


def _words(tree: Tree, span: Span) -> str:
    return " ".join(tree.words[span.first : span.last + 1])


def _ancestors(spans: Sequence[Span]) -> list[list[int]]:
    """For each span, the places of the spans that hold it, outermost first."""
    ancestors = []
    for place, span in enumerate(spans):
        ancestors.append([number for number, outer in enumerate(spans[:place]) if outer.last >= span.last])
    return ancestors


def _levels(tree: Tree) -> int:
    return 1 + max(map(len, _ancestors(tree.spans())))


def _draw(svg: Element, tree: Tree, marks: dict[int, list[int]], baseline: float, direction: int) -> float:
    """Draws the words on `baseline`, and the tree above them (`direction` -1) or below (1). Returns the width."""
    spans, ancestors = tree.spans(), _ancestors(tree.spans())
    names = [_name(span.label, marks.get(number)) for number, span in enumerate(spans)]
    widths = [_width(word) for word in tree.words]
    for span, name in zip(spans, names, strict=True):
        widths[span.first] += max(_width(name) - sum(widths[span.first : span.last + 1]), 0)
    edges = list(accumulate(widths, initial=_GAP / 2))
    levels = _levels(tree)
    places = [
        ((edges[span.first] + edges[span.last + 1]) / 2, baseline + direction * (levels - len(parents)) * _ROW)
        for span, parents in zip(spans, ancestors, strict=True)
    ]

    def edge(parent: int, x: float, y: float) -> None:
        """Slanted for one level and straight from there, so that no two edges cross."""
        (from_x, from_y), gap = places[parent], 11 * direction
        points = [(from_x, from_y - gap), (x, from_y - direction * _ROW + gap), (x, y + gap)]
        SubElement(svg, "polyline", points=" ".join(f"{a:.1f},{b:.1f}" for a, b in points), stroke="#999", fill="none")

    for position, word in enumerate(tree.words):
        x = (edges[position] + edges[position + 1]) / 2
        _text(svg, x, baseline, word)
        if over := [number for number, span in enumerate(spans) if span.first <= position <= span.last]:
            edge(over[-1], x, baseline)
    for number, (x, y) in enumerate(places):
        if ancestors[number]:
            edge(ancestors[number][-1], x, y)
        colour = _COLOURS[(marks[number][0] - 1) % len(_COLOURS)] if number in marks else "#666"
        _text(svg, x, y, names[number], fill=colour, weight="bold" if number in marks else "normal")
    return edges[-1] + _GAP / 2


def _width(text: str) -> float:
    return _GAP + _CHARACTER * sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _text(svg: Element, x: float, y: float, text: str, fill: str = "black", weight: str = "normal") -> None:
    style = {"text-anchor": "middle", "font-weight": weight, "fill": fill}
    # XML has no way to write control characters.
    SubElement(svg, "text", style, x=f"{x:.1f}", y=f"{y + 5:.1f}").text = "".join(filter(str.isprintable, text))
