"""The errors that natvocab raises on purpose."""


class NatvocabError(Exception):
    """A failure whose message says the cause and the fix, and is fit to show as it is."""


class InputError(NatvocabError, ValueError):
    """A file, table or argument cannot be used. Trying again will not help."""
