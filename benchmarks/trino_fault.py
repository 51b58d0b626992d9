"""A fault in a Trino table of 500,000 and of 5,000,000 rows: its diagnosis, and our memory.

python -m benchmarks.trino_fault
"""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from benchmarks.live import conclude, daemon_of, midday_zone, site_for
from tests.support.trino import trino

SIZES, DAYS = (500_000, 5_000_000), 40
DAY = 86_400
MAX_GROWTH = 1.1


def rows(count, start, seconds, address):
    """Spread evenly over the seconds from `start`. The count is a multiple of 100."""
    return f"""
        SELECT from_unixtime({start.timestamp():.0f} + n * {seconds} / {count}) AS created_at,
          ARRAY['web', 'ios', 'app', 'shop'][1 + n % 4] AS channel,
          CAST(10 + n % 90 AS integer) AS amount,
          {address} AS address
        FROM (
          SELECT hundreds * 100 + units AS n
          FROM TABLE(sequence(0, {count // 100 - 1})) AS a (hundreds),
            UNNEST(sequence(0, 99)) AS b (units)
        )
    """


def measure(cluster, size):
    """The table is sound up to midnight. This morning, one channel's orders have no address."""
    now = datetime.now(ZoneInfo(midday_zone()))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    sound = rows(size, midnight - timedelta(days=DAYS), DAYS * DAY, "'Road'")
    faulty = rows(size // DAYS // 500 * 200, midnight, DAY * 2 // 5, "IF(n % 4 <> 1, 'Road')")
    cluster.execute(f"CREATE TABLE memory.default.orders AS {sound}")
    cluster.execute("""
        CREATE VIEW memory.default.deliveries AS
        SELECT created_at, address AS destination FROM memory.default.orders
    """)
    with site_for(cluster.url(), [{"name": "default.*"}]) as site, daemon_of(site) as daemon:
        figures = {"first cycle, s": daemon.await_cycle()}
        figures["queries that it sent"] = daemon.metric("warehouse_queries_total")
        refused = figures["of those, refused"] = daemon.metric("warehouse_query_errors_total")
        assert site.incidents() == []
        cluster.execute(f"INSERT INTO memory.default.orders {faulty}")
        figures["cycle that finds the fault, s"] = daemon.cycle(errors=refused)
        figures["peak memory, MB"] = daemon.peak_megabytes
        verify(site.incidents(), size)
    cluster.execute("DROP VIEW memory.default.deliveries")
    cluster.execute("DROP TABLE memory.default.orders")
    return figures


def verify(incidents, size):
    assert len(incidents) == 1, incidents
    cause, symptoms = incidents[0]["root_cause"], incidents[0]["symptoms"]
    print(f"{size:,} rows: {cause['asset']}.{cause['column']}, {cause['summary']}")
    print(*(f"  {line}" for line in cause["evidence"]), sep="\n")
    assert (cause["asset"], cause["column"]) == ("default.orders", "address")
    assert any("channel = 'ios'" in line for line in cause["evidence"])
    assert [(s["asset"], s["column"]) for s in symptoms] == [("default.deliveries", "destination")]


def main():
    with trino() as cluster:
        small, large = (measure(cluster, size) for size in SIZES)
    print(f"\n{'rows':32}{SIZES[0]:11,}{SIZES[1]:11,}")
    for name, figure in large.items():
        print(f"{name:32}{small[name]:11.1f}{figure:11.1f}")
    growth = large["peak memory, MB"] / small["peak memory, MB"]
    conclude([("memory for ten times the rows", growth, "<=", MAX_GROWTH)])


if __name__ == "__main__":
    main()
