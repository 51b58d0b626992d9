"""Two replicas on a PostgreSQL store, one of them killed in the middle of a cycle.

python -m benchmarks.replicas [TABLES]

Half of the tables are locked until both replicas hold leases and are waiting, which makes sure
that the kill lands mid-cycle. No schedule comes round, so only the leases can save the rest.
"""

import json
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from observer.store import leases, outbox
from tests.faults.plant import NEVER, Plant, alerts, checked_at, own_channels, store_of
from tests.support import servers
from tests.support.fake_slack import FakeSlack
from tests.support.site import Site, eventually

SPOILT_EVERY = 20
CONCURRENCY = 4


@dataclass(frozen=True)
class Result:
    tables: int
    checked_at_the_kill: int
    holders_at_the_kill: int
    checked: int
    faults: int
    incidents: int
    messages: dict[str, int]  # for each fault
    unrecorded: set[str]  # the faults whose message was still undelivered at the kill
    seconds: float  # from the kill to the last message


def kill_one_of_two(server, folder, count):
    tables = [f"t{number:05}" for number in range(count)]
    spoilt = tables[::SPOILT_EVERY]
    with ExitStack() as stack:
        slack = stack.enter_context(FakeSlack())
        plant = Plant(stack.enter_context(server.database()), *tables)
        plant.spoil(*spoilt)
        settings = plant.settings(slack, schedule=NEVER, concurrency=CONCURRENCY)
        settings |= {"store": stack.enter_context(server.database()), **own_channels(spoilt)}
        victim, survivor = (Site(folder / name, **settings) for name in ("victim", "survivor"))
        store = stack.enter_context(store_of(victim))
        with plant.slowed(*tables[count // 2 :]):
            doomed = victim.launch()
            stack.callback(doomed.kill)
            stack.enter_context(survivor.daemon())
            eventually(lambda: plant.waiting() == 2 * CONCURRENCY, 180)
            doomed.kill()
            doomed.wait()
            killed, before = time.monotonic(), len(checked_at(store))
            with store.read() as db:
                holders = {row.holder for row in db.execute(leases.leases.select())} - {None}
                undelivered = {
                    row.room.lstrip("#")
                    for row in db.execute(outbox.outbox.select())
                    if not row.under
                }
        eventually(lambda: len(checked_at(store)) == count, 180)
        eventually(lambda: all(alerts(slack, table) for table in spoilt))
        eventually(lambda: not json.loads(survivor.get("/api/v1/incidents"))["undelivered"])
        return Result(
            tables=count,
            checked_at_the_kill=before,
            holders_at_the_kill=len(holders),
            checked=len(checked_at(store)),
            faults=len(spoilt),
            incidents=len(survivor.incidents()),
            messages={table: len(alerts(slack, table)) for table in spoilt},
            unrecorded=undelivered,
            seconds=slack.top_level()[-1].at - killed,
        )


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000
    with servers.postgres() as server, TemporaryDirectory() as folder:
        result = kill_one_of_two(server, Path(folder), count)
    print(f"tables checked at the kill  {result.checked_at_the_kill} of {result.tables}")
    print(f"tables checked in the end   {result.checked} of {result.tables}")
    print(f"faults                      {result.faults}")
    print(f"incidents                   {result.incidents}")
    print(f"messages                    {sum(result.messages.values())}")
    print(f"kill to last message        {result.seconds:.0f} s (a lease is {leases.LEASE_SECONDS})")


if __name__ == "__main__":
    main()
