import pytest

from observer.model.errors import InputError
from observer.warehouse.conditions import check_where


@pytest.mark.parametrize(
    "text",
    [
        "is_live",
        "NOT is_test AND (a > 1 OR b IS NULL)",
        "note <> ';' AND \"odd ) name\" LIKE '%--%'",
        "id IN (SELECT id FROM core.live)",
        "payload ->> 'kind' = 'sale' AND at::date > current_date - interval '3 days'",
        "a = 1 /* why */ AND b = 2",
    ],
)
def test_a_condition_is_passed_on_as_written(text):
    assert check_where(text, "postgres") == text
    assert check_where(f" {text} ; -- so\n", "postgres") == text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a = 1; b = 2", "2 statements"),
        ("a = 1; DROP TABLE t", "goes wrong"),
        ("a = 1) OR (1 = 1", "goes wrong"),
        ("a = 1 ORDER BY a", "goes wrong at 'ORDER BY'"),
        ("a = 1, b = 2", "goes wrong"),
        ("a = 1 UNION SELECT 1", "goes wrong"),
        ("a =", "goes wrong"),
        ("(SELECT 1)", "is a statement"),
        ("a IN (WITH gone AS (DELETE FROM t RETURNING a) SELECT a FROM gone)", "is a statement"),
        ("WHERE a = 1", "leave out the word WHERE"),
        ("a = 'open", "left open"),
        ("a = 1 /*! ) OR (1 */ AND b", "MySQL would run"),
        ("-- nothing", "0 statements"),
        pytest.param("(" * 5_000 + "a" + ")" * 5_000, "nested too deeply", id="deep"),
    ],
)
def test_anything_else_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=f"must be one SQL condition.*{reason}"):
        check_where(text, "postgres")
