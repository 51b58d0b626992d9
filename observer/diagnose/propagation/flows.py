"""A cause, and its effects on their way downstream."""

from dataclasses import dataclass, field
from typing import NamedTuple

from observer.diagnose.propagation.effects import Effect, Gain, Step
from observer.model.findings import Anomaly, Silence

_PER_HOP = 0.99  # of two causes that fit alike, the one that was seen nearer wins


@dataclass(eq=False)
class Cause:
    """A root and what it explains. A silence is a cause too, though nobody is told of it."""

    root: Anomaly | Silence
    members: list["Member"] = field(default_factory=list)
    shares: list["Member"] = field(default_factory=list)  # it fits these, but another fits better
    absorbed_by: "Cause | None" = None

    @property
    def leader(self) -> "Cause":
        return self if self.absorbed_by is None else self.absorbed_by.leader

    def absorb(self, other: "Cause") -> None:
        if other is not self:
            self.members += other.members
            self.shares += other.shares
            other.absorbed_by = self


class Flow(NamedTuple):
    """An effect of a cause on one table."""

    cause: Cause
    asset: str
    effect: Effect
    weight: float  # belief that it is really there, from 0 to 1
    size: float  # as `effects.magnitude`
    gain: Gain  # since the witness
    witness: Anomaly | None  # the nearest anomaly upstream that shows it
    hops: int = 0  # since the witness
    previous: "Flow | None" = None
    verbatim: bool = True  # since the witness, its column has only been copied

    def onward(self, reader: str, step: Step) -> "Flow":
        weight = self.weight * step.weight * _PER_HOP
        gain = self.gain.then(step.gain)
        return Flow(
            self.cause,
            reader,
            step.effect,
            weight,
            self.size,
            gain,
            self.witness,
            self.hops + 1,
            self,
            self.verbatim and step.verbatim,
        )

    def trail(self) -> list["Flow"]:
        """From the root to here."""
        trail = [self]
        while trail[-1].previous:
            trail.append(trail[-1].previous)
        return trail[::-1]


Flows = dict[Effect, dict[Cause, Flow]]  # all on one table


class Match(NamedTuple):
    fit: float
    flow: Flow


class Member(NamedTuple):
    """An anomaly, and how it came to belong to its cause."""

    anomaly: Anomaly
    match: Match | None = None  # None: it entered on its own table
    rival: Match | None = None  # the best fit among the other causes
