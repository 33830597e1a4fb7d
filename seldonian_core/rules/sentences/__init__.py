"""The sentence box: ranked readings of a sentence, worked out offline from the table's own names."""

from seldonian_core.rules.sentences.reading import MAX_SENTENCE, Reading, readings

__all__ = ["MAX_SENTENCE", "Reading", "readings"]
