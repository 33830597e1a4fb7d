"""The choices that settle an ambiguous file, and the error that asks for one."""

from dataclasses import dataclass

from seldonian_core.errors import InputError

HEAD_ROWS = 200
Lines = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class ReadOptions:
    """`decimal` and `day_first` apply only to columns whose own values leave the matter open.

    Rows are numbered from 1, as a spreadsheet shows them. A `names_row` of 0 says that no row holds the names.
    """

    decimal: str | None = None
    day_first: bool | None = None
    empty: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoding: str | None = None
    names_row: int | None = None
    skip_rows: tuple[int, ...] = ()
    keep_rows: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError('The decimal mark must be "." or ",".')
        if self.names_row is not None and (type(self.names_row) is not int or not 0 <= self.names_row < HEAD_ROWS):
            raise InputError(f"The row of column names is a number from 1 to {HEAD_ROWS - 1}, or 0 if there is none.")
        if not all(type(row) is int and row > 0 for row in (*self.skip_rows, *self.keep_rows)):
            raise InputError("Rows to skip or keep are given by their numbers, counting from 1.")


class ReadingQuestion(InputError):
    """The file can be read in several ways. `answers` gives each in words, with the options that choose it.

    A question about the file's layout has its `first_lines`.
    """

    def __init__(self, message: str, answers: dict[str, ReadOptions] | None = None, first_lines: Lines = ()) -> None:
        super().__init__(message)
        self.answers, self.first_lines = answers or {}, first_lines
