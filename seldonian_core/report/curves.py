"""Why there is no solution, and what a rule costs."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import plotly.graph_objects as go

from seldonian_core.explain.limits import LIKELY, Landmark, Price
from seldonian_core.qsa.results import Explanation
from seldonian_core.qsa.task import Metric
from seldonian_core.qsa.wording import chance_text, figure, quality_text
from seldonian_core.report.theme import base_layout, label, palette

LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"}


def translucent(colour: str, opacity: float = 0.16) -> str:
    return f"rgba({', '.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))}, {opacity})"


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {
        "title": {"text": label(title), "standoff": 8, "font": {"size": 13}},
        "fixedrange": True,
        "zeroline": False,
        **more,
    }


def rows_axis(sizes: Sequence[int], title: str) -> dict[str, Any]:
    low, high = min(sizes), max(sizes)
    steps = (1, 2, 5) if high < 60 * low else (1, 3) if high < 1000 * low else (1,)
    ticks = [step * 10**power for power in range(13) for step in steps]
    return axis(title, type="log", tickvals=ticks, tickformat="~s", tickangle=0)


def upright_line(x: float, colour: str, dash: str = "dash") -> dict[str, Any]:
    line = {"color": colour, "width": 1.5, "dash": dash}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def top_note(x: float, text: str, colour: str) -> dict[str, Any]:
    place = {"x": x, "yref": "paper", "y": 1, "yanchor": "bottom"}
    return {"text": text, "showarrow": False, "font": {"color": colour}, **place}


def _band(x0: float, x1: float, colour: str) -> dict[str, Any]:
    place = {"x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    return {"type": "rect", "fillcolor": translucent(colour), "line": {"width": 0}, **place}


def chance_figure(
    explanation: Explanation, rows: int, dark: bool = False, title: str = "Chance of passing"
) -> go.Figure:
    """The chance of passing against the table's size, for an explanation that has a curve."""
    colours, (sizes, chances) = palette(dark), zip(*explanation.curve, strict=True)
    traces = [
        go.Scatter(
            x=sizes,
            y=chances,
            mode="lines",
            line={"color": colours.series[0], "width": 3},
            hovertemplate="%{x:,} rows: %{y:.0%} chance<extra></extra>",
        )
    ]
    if needed := explanation.new_rows_needed:
        traces.append(
            go.Scatter(
                x=[rows + needed],
                y=[LIKELY],
                mode="markers+text",
                text=[f"add about {needed:,}  "],
                textposition="top left",
                marker={"color": colours.good, "size": 11},
                hoverinfo="skip",
                cliponaxis=False,
            )
        )
    layout = base_layout(
        dark,
        250,
        xaxis=rows_axis([*sizes, rows], "Rows in the table"),
        yaxis=axis(title, range=[0, 1.03], tickformat=".0%"),
        shapes=[upright_line(rows, colours.muted)],
        annotations=[top_note(math.log10(rows), f"you have {rows:,}", colours.muted)],
        margin={"l": 4, "r": 16, "t": 24, "b": 4},
        showlegend=False,
    )
    return go.Figure(traces, layout)


def price_figure(
    curve: Sequence[Price], limit: float, metric: Metric, dark: bool = False, landmarks: Sequence[Landmark] = ()
) -> go.Figure:
    """Quality against a rule's limit. A clicked point's `x` is its limit."""
    colours, limits = palette(dark), [price.limit for price in curve]
    edges = [limits[0], *((low + high) / 2 for low, high in pairwise(limits)), limits[-1]]
    likely = [price.chance >= LIKELY for price in curve]
    line = go.Scatter(
        x=limits,
        y=[price.quality for price in curve],
        name="With the rules",
        mode="lines+markers",
        line={"color": colours.series[0], "width": 2},
        marker={"size": 13, "symbol": ["circle" if one else "circle-open" for one in likely]},
        hovertext=[
            f"Limit {figure(price.limit, 4)}<br>{label(metric.name)} {quality_text(price.quality, metric)}<br>"
            f"Chance of passing: {label(chance_text(price.chance))}"
            for price in curve
        ],
        hoverinfo="text",
        cliponaxis=False,
    )
    shaded = [_band(edges[at], edges[at + 1], colours.good) for at, one in enumerate(likely) if one]
    # Left to itself, Plotly gives a flat line a whole unit of room on each side: far past what a share can be.
    spanned = [edge for price in curve for edge in (price.quality - 0.01, price.quality + 0.01)]
    as_share = {"tickformat": ".1%", "range": [min(spanned), max(spanned)]} if metric.share else {}
    layout = base_layout(
        dark,
        280,
        xaxis=axis("The limit that is promised"),
        yaxis=axis(metric.name, **as_share),
        shapes=[*shaded, upright_line(limit, colours.muted)],
        annotations=[top_note(limit, "your limit", colours.muted)],
        margin={"l": 4, "r": 16, "t": 24, "b": 4},
        hovermode="closest",
        dragmode=False,
    )
    marks = [
        go.Scatter(
            x=[one.limit],
            y=[one.quality],
            name=label(one.name),
            mode="markers",
            marker={"size": 12, "symbol": symbol, "color": colour},
            hovertext=f"{label(one.name)}<br>{label(metric.name)} {quality_text(one.quality, metric)}",
            hoverinfo="text",
        )
        for one, symbol, colour in zip(
            landmarks, ("diamond", "square", "x"), (colours.text, colours.muted, colours.attention), strict=False
        )
    ]
    return go.Figure([line, *marks], layout).update_layout(showlegend=bool(marks), legend=LEGEND | {"y": 1.1})
