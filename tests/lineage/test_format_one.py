import json

import sqlalchemy as sa
from alembic import command

from observer.lineage.loading import load_lineage
from observer.store.lineage import load_reports, load_units
from observer.store.upgrade import alembic_config, upgrade


def test_what_the_first_format_called_dark_is_still_unresolved():
    builds = [{"target": ["t", None, "s3://lake"], "dark": "it is a Python model"}]
    claim = {"origin": "dbt", "location": "t.py", "builds": builds}
    report = {"run": "1", "at": "2025-03-01T00:00:00Z", "outputs": builds}
    facts = {"derivations": [{"target": "t", "inputs": [], "dark": "it is a Python model"}]}
    with sa.create_engine("sqlite://").begin() as db:
        command.upgrade(alembic_config(db), "0001")
        db.exec_driver_sql(
            "INSERT INTO observer_lineage_claims VALUES ('s', 'k', 'd', ?, NULL, ?)",
            (json.dumps(claim), json.dumps([report])),
        )
        db.exec_driver_sql(
            "INSERT INTO observer_lineage_facts VALUES ('s', 'k', ?)", (json.dumps(facts),)
        )
        upgrade(db)

        assert [
            load_units(db)[0].claim.builds[0].unresolved,
            load_reports(db, "s", ["k"])["k"][0].outputs[0].unresolved,
            load_lineage(db).problems[0].reason,
        ] == ["it is a Python model"] * 3
