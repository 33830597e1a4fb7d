"""A tree as plain SVG, which needs no script: it prints, and shows in any notebook or mail reader."""

import re
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from seldonian_core.evaluation.propagation.standing import Standing
from seldonian_core.report.theme import LIGHT
from seldonian_core.report.tree import MOST_CHILDREN, Drawing

_SHAPES = {
    "diamond": "M-7 0 0-7 7 0 0 7Z",
    "line-ns": "M0-8V8",
    "triangle-left": "M-6 0 4-6V6Z",
    "triangle-right": "M6 0-4-6V6Z",
}
_ANCHORS = {"center": "middle", "right": "start", "left": "end"}


def tree_svg(standing: Standing, width: int) -> Markup:
    """The drawing's text was escaped by `theme.label`."""
    drawing = Drawing(standing, MOST_CHILDREN, False, None, None, width)
    height = drawing.draw()
    marks: list[str] = []
    for trace in drawing.marks:
        points = [
            None if x is None else f"{x * width:.1f} {y:.1f}" for x, y in zip(trace["x"], trace["y"], strict=True)
        ]
        marks += {"lines": _lines, "markers": _markers, "text": _texts}[trace["mode"]](trace, points)
    return Markup(
        f'<svg class="tree" role="img" aria-label="The rule\'s tree" viewBox="-4 -4 {width + 8} {height + 8:.0f}" '
        f'fill="{LIGHT.text}">{"".join(marks)}</svg>'
    )


def _stroke(line: dict[str, Any]) -> str:
    dashes = ' stroke-dasharray="3 3"' if "dash" in line else ""
    return f'stroke="{line.get("color", "none")}" stroke-width="{line.get("width", 1)}"{dashes}'


def _lines(trace: dict[str, Any], points: list[str | None]) -> Iterator[str]:
    steps = zip([None, *points], points, strict=False)
    path = "".join(f"{'L' if before else 'M'}{point}" for before, point in steps if point)
    yield f'<path d="{path}" fill="{trace.get("fillcolor", "none")}" {_stroke(trace["line"])}/>'


def _markers(trace: dict[str, Any], points: list[str | None]) -> Iterator[str]:
    marker = trace["marker"]
    if shape := _SHAPES.get(marker["symbol"]):
        paint = f'fill="{marker.get("color", "none")}" {_stroke(marker.get("line", {}))}'
        yield from (f'<path transform="translate({point})" d="{shape}" {paint}/>' for point in points)


def _texts(trace: dict[str, Any], points: list[str | None]) -> Iterator[str]:
    font, anchor = trace["textfont"], _ANCHORS[trace["textposition"].split()[-1]]
    paint = f' fill="{font["color"]}"' if "color" in font else ""
    for point, text in zip(points, trace["text"], strict=True):
        lines, spans, bold = text.split("<br>"), [], False
        for place, line in enumerate(lines):
            bold = bold or "<b>" in line
            level = (place - (len(lines) - 1) / 2) * 1.25 + 0.35
            weight = "bold" if bold else "normal"
            spans.append(f'<tspan x="0" y="{level:.2f}em" font-weight="{weight}">{re.sub("</?b>", "", line)}</tspan>')
            bold = bold and "</b>" not in line
        yield (
            f'<text transform="translate({point})" text-anchor="{anchor}" font-size="{font["size"] - 1}"{paint}>'
            f"{''.join(spans)}</text>"
        )
