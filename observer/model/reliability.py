"""How well the data and its alerts have held up over some period."""

from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True, slots=True)
class Scorecard:
    """Of one owner, one table or all. None where there is nothing to take a figure from."""

    healthy_share: float | None  # of the time
    incidents: int
    noise: int  # how many of them were marked as false alarms
    time_to_acknowledge: timedelta | None  # the median
    time_to_resolve: timedelta | None

    @property
    def noise_share(self) -> float | None:
        return self.noise / self.incidents if self.incidents else None


@dataclass(frozen=True, slots=True)
class NoisyCheck:
    subject: str  # the table, column or job, as shown
    check: str
    owners: tuple[str, ...]
    incidents: int
    noise: int


@dataclass(frozen=True, slots=True)
class Reliability:
    since: datetime
    until: datetime
    total: Scorecard
    owners: dict[str | None, Scorecard]  # None: what has no owner
    tables: dict[str, Scorecard]  # the worst first
    noisiest: tuple[NoisyCheck, ...]  # the noisiest first
