"""What the user may say about a cut-off on their own score."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seldonian_core.jobs.outcome_settings import PredictorSettings
from seldonian_core.qsa.settings import Wording, setting

if TYPE_CHECKING:
    import pandas as pd

    from seldonian_core.qsa.task import Preprocessor, Task


@dataclass(frozen=True, kw_only=True)
class CutoffSettings(PredictorSettings):
    wording = Wording(
        "Find a cut-off for my own score",
        noun="cut-off",
        subject="this cut-off",
        unknown="no cut-off could be shown to keep {rules}.",
        confirm=("fitted here", "Was the score built from these rows?"),
    )

    job: str = field(default="cutoff", init=False)
    score: str | None = setting(
        None, "A column of scores to find a cut-off on. Each group of the inputs, if any, gets its own", role="score"
    )
    fitted_here: bool = setting(False, "The score was fitted on these rows, so there can be no certificate")

    def task_for(self, table: "pd.DataFrame", preprocessor: "Preprocessor | None") -> "Task":
        from seldonian_core.jobs.cutoff.task import CutoffTask

        return CutoffTask(table, self)

    @property
    def no_certificate(self) -> str:
        return "the score was fitted on these rows" * self.fitted_here
