"""How much work the service takes on at once. Light to import."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds for one dataset."""

    batch_points: int = 50_000
    batch_age: float = 1.0  # seconds
    batches_in_flight: int = 4
    backlog_points: int = 1_000_000
    analysis_points: int = 10_000_000
