"""What the user may say about training a model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from seldonian_core.jobs.outcome_settings import OutcomeSettings
from seldonian_core.qsa.settings import LearningSettings, Wording, setting

if TYPE_CHECKING:
    import pandas as pd

    from seldonian_core.qsa.task import Preprocessor, Task


@dataclass(frozen=True, kw_only=True)
class TrainSettings(LearningSettings, OutcomeSettings):
    wording = Wording("Train a model")
    command = "run"
    suggests_inputs = True

    job: str = field(default="train", init=False)
    exclude: tuple[str, ...] = setting((), "Columns that the model must not use")
    model: str = setting(
        "linear", "The kind of model, such as linear or boosted, or auto to choose on the candidate rows"
    )
    randomised: bool = setting(
        False, "Draw each class at random by its score, in place of a fixed decision", only="classes"
    )
    select: float | None = setting(None, "Say yes to about this share of cases", only="classes")

    def task_for(self, table: "pd.DataFrame", preprocessor: "Preprocessor | None") -> "Task":
        from seldonian_core.jobs.train.task import Training

        return Training(table, self, preprocessor)

    def facts(self) -> list[str]:
        found = [f"The {self.model} model reads: {', '.join(self.inputs or ()) or 'no column'}.", *super().facts()]
        if self.select is not None:
            found.append(
                f"It says yes to about the top {self.select * 100:g}%. The cut-off was frozen on the candidate rows, "
                "and cases with equal scores get the same answer."
            )
        return found + ["The model draws borderline answers at random."] * self.randomised
