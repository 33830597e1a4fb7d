"""The error that bad input raises, from every interface."""


class UnseenValuesWarning(UserWarning):
    """A table that is being scored has values that the model never saw."""


class InputError(ValueError):
    """The table, a rule or a setting cannot be used. The message names the cause and the way out."""
