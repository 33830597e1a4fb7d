"""Whether a rule is easier to keep with more yeses, or with fewer."""

from seldonian_core.evaluation.propagation.constraint import Constraint

# Which way each base variable moves as more cases get a yes.
_WITH_MORE_YESES = {"PR": 1, "TPR": 1, "FPR": 1, "NPV": 1, "FDR": 1}
_WITH_MORE_YESES |= {"NR": -1, "FNR": -1, "TNR": -1, "FOR": -1, "PRECISION": -1}


def pull_of(rule: Constraint) -> int | None:
    """1 for a rule that more yeses help to keep, and -1 for fewer. 0 where it cuts both ways, and None if unknown."""
    pulls = set()
    for leaf, sides in rule.plan.leaves.items():
        if leaf.view != "current":
            if leaf.measure.arguments or leaf.measure.name not in _WITH_MORE_YESES:
                return None
            pulls |= {-sign * _WITH_MORE_YESES[leaf.measure.name] for sign in sides.signs}
    return sum(pulls)
