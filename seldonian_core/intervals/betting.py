"""The betting bound on a mean (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").

A gambler stakes a fixed share of their wealth on each unit, against a claimed mean. If the claim is true the game is
fair, so by Ville's inequality their wealth ever reaches 1 / delta with a chance of at most delta. Spreading the first
wealth over many stakes keeps the game fair, and makes the result independent of the order of the rows.
"""

import math

import numpy as np
from scipy.optimize import brentq

STAKES = np.array([0.9999, 0.97, 0.88, 0.72, *(0.5 / 1.5 ** np.arange(22))])
EVEN_PRIOR = np.full(len(STAKES), -math.log(len(STAKES)))
_NODES = 256
_TOLERANCE = 1e-9


def prior_near(stake: float) -> np.ndarray:
    """The log of the first wealth on each stake, most of it near the given one."""
    wealth = np.exp(-2 * np.log(STAKES / min(max(stake, STAKES[-1]), 1.0)) ** 2)
    return np.log(0.95 * wealth / wealth.sum() + 0.05 / len(STAKES))


def least_mean(
    payoffs: np.ndarray, shares: np.ndarray | None, delta: float, repeats: float = 1.0, prior: np.ndarray = EVEN_PRIOR
) -> float:
    """A lower bound on E[payoff] / E[share], for payoffs of at least 0 and shares in [0, 1] (1 when None)."""
    mean = float(payoffs.sum() / (len(payoffs) if shares is None else shares.sum()))
    if mean <= 0:
        return 0.0
    payoffs, counts = _coarsened(payoffs) if shares is None else (payoffs, np.ones(len(payoffs)))
    paid = 1.0 if shares is None else shares
    counts = counts * repeats

    def log_wealths(claim: float, stakes: np.ndarray | slice) -> np.ndarray:
        gains = payoffs / (claim * mean) - paid
        return prior[stakes] + np.log1p(STAKES[stakes, None] * gains) @ counts

    # Leaving out the poorer stakes only lowers the wealth, so the choice may look at the data.
    spread = math.sqrt(float(counts @ (payoffs / mean - paid) ** 2)) / float((counts * paid).sum())
    guess = 1 / (1 + math.sqrt(-2 * math.log(delta)) * spread - math.log(delta) / float((counts * paid).sum()))
    wealths = np.concatenate([log_wealths(guess, slice(at, at + 2)) for at in range(0, len(STAKES), 2)])
    richest = np.argsort(wealths)[-5:]

    def surplus(claim: float) -> float:
        return float(np.logaddexp.reduce(log_wealths(claim, richest))) + math.log(delta)

    if surplus(_TOLERANCE) <= 0:
        return 0.0
    low = guess / 2 if surplus(guess / 2) > 0 else _TOLERANCE
    return mean * max(brentq(surplus, low, 1.0, xtol=_TOLERANCE) - 2 * _TOLERANCE, 0.0)


def _coarsened(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Splits each value between two neighbouring nodes, keeping its mean. The log is concave, so wealth only falls."""
    if len(values) <= 2 * _NODES:
        return values, np.ones(len(values))
    ordered = np.sort(values)
    places = np.linspace(0, len(values) - 1, _NODES).astype(int)
    nodes = np.unique(np.concatenate([ordered[places], np.linspace(ordered[0], ordered[-1], _NODES // 2)]))
    if len(nodes) == 1:
        return nodes, np.array([float(len(values))])
    starts = np.searchsorted(ordered, nodes[:-1])
    inside = np.diff(starts, append=len(values))
    sums = np.where(inside > 0, np.add.reduceat(ordered, starts), 0.0)
    raised = np.clip((sums - inside * nodes[:-1]) / np.diff(nodes), 0, inside)
    return nodes, np.append(inside - raised, 0) + np.append(0, raised)
