"""When tables are due: at an interval, or when cron would run a line."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from observer.model.durations import parse_duration
from observer.model.errors import InputError

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
_DAY = timedelta(days=1)
_A_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Schedule:
    """Intervals are aligned to the clock, so that restarts and replicas agree on what is due."""

    every: timedelta | None = None
    cron: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        line = _SHORTHANDS.get(text.strip().lower(), text)
        if not any(character.isdigit() or character == "*" for character in line):
            raise InputError(f"{text!r} is neither an interval such as 1d nor a cron line")
        if len(line.split()) < 5 and "*" not in line:
            return cls(every=parse_duration(line))
        try:
            next(CronSim(line, _A_MONDAY))
        except (CronSimError, StopIteration) as error:
            reason = str(error).lower() or "it never fires"
            raise InputError(f"{text!r} is not a valid cron line: {reason}") from error
        return cls(cron=" ".join(line.split()))

    def after(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """The first scheduled time later than `moment`."""
        if self.every is None:
            times = (
                time.astimezone(UTC) for time in CronSim(self.cron or "", moment.astimezone(zone))
            )
            return next(time for time in times if time > moment)
        # Whole days follow the local calendar; shorter intervals ignore daylight saving.
        origin = _A_MONDAY.replace(tzinfo=zone)
        if self.every % _DAY:
            origin = origin.astimezone(UTC)
        elapsed = moment.astimezone(origin.tzinfo) - origin
        return (origin + (elapsed // self.every + 1) * self.every).astimezone(UTC)
