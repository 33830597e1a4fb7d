import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.columns import prepare
from seldonian_core.rules.measures import Setting
from seldonian_core.rules.vocabulary import Vocabulary

NUMBERS = np.arange(60) * 1.5


def made_up(columns, setting, target=None, classes=(), **more):
    table = prepare(pd.DataFrame({name: np.resize(values, 60) for name, values in columns.items()}))
    return Vocabulary(table, setting, target, classes, has_current=True, **more)


@pytest.fixture(scope="session")
def tables():
    """Made-up tables, one or two for each setting."""
    loans = {
        "sex": ["F", "M"],
        "race": ["Asian", "Black", "Hispanic", "White"],
        "age": NUMBERS,
        "income": NUMBERS * 1000,
        "region": ["North", "South", "East", "West"],
        "veteran": [0, 1],
        "decision": ["approved", "denied"],
    }
    grades = {
        "gender": ["female", "male"],
        "school_type": ["public", "private"],
        "age": NUMBERS,
        "first_generation": ["yes", "no"],
        "exam_score": NUMBERS * 10,
        "gpa": NUMBERS / 25,
    }
    clinic = {
        "Gender": ["Man", "Woman"],
        "insurance": ["Medicaid", "Medicare", "Private"],
        "age": NUMBERS,
        "hospital": ["St Mary", "General", "Lakeside"],
        "smoker": ["yes", "no"],
        "readmitted": ["yes", "no"],
    }
    houses = {
        "neighbourhood": ["Downtown", "Riverside", "Old Town"],
        "property type": ["flat", "house"],
        "floor_area": NUMBERS,
        "year_built": np.arange(1920, 1980),
        "sold": pd.date_range("2024-01-01", periods=60).to_numpy(),
        "price": NUMBERS * 5000,
    }
    topics = ("billing", "fraud", "technical")
    tickets = {"language": ["English", "Spanish", "French"], "channel": ["email", "phone", "chat"], "topic": topics}
    dosing = {"reward": NUMBERS, "cost": NUMBERS, "glucose": NUMBERS, "dose": NUMBERS, "age_group": ["child", "adult"]}
    return {
        "loans": made_up(loans, Setting.CLASSES, "decision", ("denied", "approved")),
        "grades": made_up(grades, Setting.NUMBERS, "gpa"),
        "clinic": made_up(clinic, Setting.CLASSES, "readmitted", ("no", "yes")),
        "houses": made_up(houses, Setting.NUMBERS, "price"),
        "tickets": made_up(tickets, Setting.CLASSES, "topic", topics),
        "dosing": made_up(dosing, Setting.ACTIONS, reward="reward"),
    }
