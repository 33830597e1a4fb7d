"""A repair trains a model under an audit's rules, with the audited score as its input."""

from dataclasses import replace

from seldonian_core.jobs.catalogue import carried_over
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.qsa.results import Findings
from seldonian_core.qsa.settings import CommonSettings


def repair_settings(audit: CommonSettings, found: Findings) -> CommonSettings:
    """The audited model becomes today's. Its share of yeses is kept, unless the user has said what is best."""
    repair = carried_over(audit, TrainSettings, audit.values)
    assert isinstance(repair, TrainSettings)
    counts = list(found.comparison[0].tally.answers.values()) if found.comparison else []
    keeps_share = len(counts) == 2 and all(counts) and not (repair.objective or repair.costs)
    select = float(f"{counts[1] / sum(counts):.3g}") if keeps_share else None
    return replace(repair, current=repair.current or audit.get("prediction"), select=select if select != 1 else None)
