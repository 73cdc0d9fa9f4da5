"""From verdicts and meanings to the tables and files that users see."""

from natvocab.result.overrides import OVERRIDE_COLUMNS, Overrides
from natvocab.result.tables import Result

__all__ = ["OVERRIDE_COLUMNS", "Overrides", "Result"]
