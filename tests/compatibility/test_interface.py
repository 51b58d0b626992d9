"""What programs and configurations rely on. `interface.txt` may gain lines, and never lose one."""

from contextlib import closing
from pathlib import Path

from observer.config.loading import load_settings
from observer.runtime import Runtime
from tests.compatibility import surface

PINNED = Path(__file__).with_name("interface.txt")
REPORTS = [  # a command, and its exit status in the demo
    ("check --dry-run", 0),
    ("check", 1),
    ("incidents", 1),
    ("validate", 0),
    ("lineage", 0),
    ("impact raw.orders.postcode", 1),
    ("trace", 0),
    ("owners", 0),
    ("backtest raw.orders", 1),
    ("ack 1", 0),
    ("mute 1", 0),
    ("resolve 1", 0),
    ("reopen 1", 0),
    ("status raw.orders", 1),
    ("report", 0),
    ("silence raw.orders --for 1h", 0),
    ("silences", 0),
    ("unsilence 1", 0),
    ("relearn raw.orders", 0),
    ("ingest absent.json", 2),
    ("init duckdb:///config/shop.duckdb --config new.yml", 0),
]


def test_the_public_interface_is_the_pinned_one(observer, shop):
    (shop / "config/models/dark.sql").write_text(
        "INSERT INTO scratch.x SELECT a b c FROM raw.visits"
    )
    with closing(Runtime(load_settings(shop / "config/observer.yml", {}))) as runtime:
        parts = {
            "python": surface.python_items(),
            "command": surface.command_items(),
            "yaml": surface.configuration_keys(),
            "value": surface.value_items(),
            "route": surface.route_items(runtime),
            "metric": surface.metric_items(runtime),
        }
        found = {f"{part}: {item}" for part, items in parts.items() for item in items}
    for line, status in REPORTS:
        report = observer(*line.split(), "--json", status=status).json
        found |= {f"json: {line.split()[0]} {field}" for field in surface.json_fields(report)}
    (shop / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(found)))

    pinned = set(PINNED.read_text().splitlines())
    assert sorted(pinned - found) == [], "users rely on these"
    assert sorted(found - pinned) == [], f"if these are for ever, copy {shop / 'interface.txt'}"
