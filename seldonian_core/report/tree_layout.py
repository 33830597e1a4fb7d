"""Where each node of a parse tree goes. Across is 0 to 1, and down is in pixels.

It is indented like an outline, a node to a row. That leaves room for words, and puts siblings on one axis.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count

from seldonian_core.evaluation.propagation.trace import Node

_INDENT, _GAP, _FOLDED = 18, 4, 30


@dataclass(eq=False)
class Place:
    """`index` is the node's place in `root.walk()`. `folded` are children that are left out, summed up in one row."""

    node: Node
    index: int
    step: int
    children: list["Place"]
    folded: list[Node] = field(default_factory=list)
    left: float = 0.0
    top: float = 0.0
    bottom: float = 0.0
    folded_top: float = 0.0
    has_axis: bool = False

    def walk(self) -> Iterator["Place"]:
        yield self
        for child in self.children:
            yield from child.walk()


def step_of(node: Node) -> int:
    """The step at which a node's interval is known, from 1 at the leaves. The root's is the number of steps."""
    return 1 + max(map(step_of, node.children), default=0)


def places(root: Node, most: int) -> Place:
    """The tree with at most `most` children under a node: those blamed, in doubt, or nearest to deciding it."""
    indexes = count()

    def place(node: Node) -> Place:
        index = next(indexes)
        children = [place(child) for child in node.children]
        step = 1 + max((child.step for child in children), default=0)
        if len(children) <= most + 1:
            return Place(node, index, step, children)
        # A gap or a ratio is decided by both ends, so they take turns.
        ends = {"max": [False], "min": [True]}.get(node.label, [False, True])
        orders = [sorted(children, key=partial(_rank, lowest=lowest)) for lowest in ends]
        kept = set(list(dict.fromkeys(chain.from_iterable(zip(*orders, strict=True))))[:most])
        folded = [child.node for child in children if child not in kept]
        return Place(node, index, step, [child for child in children if child in kept], folded)

    return place(root)


def _rank(place: Place, lowest: bool) -> tuple[bool, bool, float]:
    node = place.node
    end = node.lower if lowest else node.upper
    value = end if math.isfinite(end) else node.estimate
    return not node.blamed, not node.doubt, 0.0 if math.isnan(value) else value if lowest else -value


def indent(root: Place, width: int, height: Callable[[Place], float], axis: float) -> float:
    """Gives the whole height. Each run of siblings that stand together is followed by `axis` pixels."""
    pitch = min(_INDENT / width, 0.25 / root.step)

    def put(place: Place, depth: int, top: float, is_last: bool) -> float:
        place.left, place.top, place.bottom = depth * pitch, top, top + height(place)
        place.has_axis = axis > 0 and (is_last or bool(place.children))
        top = place.bottom + _GAP + axis * place.has_axis
        for child in place.children:
            top = put(child, depth + 1, top, child is place.children[-1])
        place.folded_top = top
        return top + _FOLDED * bool(place.folded)

    return put(root, 0, 0.0, True)
