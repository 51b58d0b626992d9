import pytest

from observer.lineage import sql
from tests.lineage.readers.site import Site


@pytest.fixture
def site(tmp_path, store):
    return Site(tmp_path, store)


@pytest.fixture
def parsed(monkeypatch):
    """The texts that have been handed to the SQL parser."""
    texts, parse_script = [], sql.parse_script

    def recording(text, dialect=None):
        texts.extend(filter(None, [text]))
        return parse_script(text, dialect)

    monkeypatch.setattr(sql, "parse_script", recording)
    return texts
