"""The fixes that only a trained model has."""

from collections.abc import Iterator

from seldonian_core.data.columns import quoted
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.models.kinds import MODEL_KINDS
from seldonian_core.qsa.results import Explanation
from seldonian_core.qsa.task import Change
from seldonian_core.qsa.wording import figure


def training_fixes(settings: TrainSettings, found: Explanation, kind: str, classes: bool) -> Iterator[Change]:
    for cap in (found.cap, found.cap / 4) if found.cap else ():
        yield f"Cap {quoted(settings.target)} at {figure(cap, 6)}", {"cap": cap}
    for other in MODEL_KINDS.values():
        if other.fit and other.name != kind and other.available():
            yield f"Use a richer model ({other.words.partition(':')[0].lower()})", {"model": other.name}
    if classes and not settings.randomised and not settings.review:
        yield "Decide borderline cases at random", {"randomised": True}
