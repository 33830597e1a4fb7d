"""The shapes in which a rule states its limit. The builder, the read-back and the edits all go by these."""

from seldonian_core.intervals.operators import ADD, MAX, SUBTRACT
from seldonian_core.rules.syntax import Apply, Number, Statement, Syntax


def upright(statement: Statement) -> Statement:
    """The same rule with a sign, its constant on the right, and a chain running from low to high."""
    match statement.terms, statement.signs:
        case (Apply(operator, (left, right)),), () if operator is SUBTRACT:
            return upright(Statement((left, right), ("<=",)))
        case (only,), ():
            return Statement((only, Number(0.0)), ("<=",))
        case (Number() as limit, body), (sign,):
            return Statement((body, limit), (">=" if sign == "<=" else "<=",))
        case terms, (">=", ">="):
            return Statement(terms[::-1], ("<=", "<="))
    return statement


def outside(low: Number, body: Syntax, high: Number) -> Syntax:
    """How far `body` is outside two limits. It lets "between" hold in every group, which a chain cannot say."""
    return Apply(MAX, (Apply(SUBTRACT, (low, body)), Apply(SUBTRACT, (body, high))))


def outside_limits(node: Syntax) -> tuple[Number, Syntax, Number] | None:
    """The arguments for which `outside` gives this node."""
    match node:
        case Apply(_, (Apply(_, (Number() as low, body)), Apply(_, (_, Number() as high)))):
            return (low, body, high) if node == outside(low, body, high) else None
    return None


def with_slack(reference: Syntax, sign: str, slack: float) -> Syntax:
    """The right side of a rule that may fall short of `reference` by `slack`."""
    move = ADD if (sign == "<=") == (slack > 0) else SUBTRACT
    return Apply(move, (reference, Number(abs(slack)))) if slack else reference


def without_slack(right: Syntax, sign: str) -> tuple[Syntax, float]:
    """The reference and the slack in the right side of a rule."""
    match right:
        case Apply(operator, (reference, Number(amount))) if operator in (ADD, SUBTRACT):
            return reference, amount if (operator is ADD) == (sign == "<=") else -amount
    return right, 0.0
