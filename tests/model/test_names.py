import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from observer.model.catalog import Catalog
from observer.model.durations import format_duration, parse_duration
from observer.model.errors import InputError
from observer.model.names import TableName, table_name
from observer.model.tables import Column, Defaults, Family, Table

CATALOG = Catalog(
    [
        Table(
            TableName(*name),
            (Column("Id", "int", Family.INTEGER), Column("a.b", "text", Family.TEXT)),
        )
        for name in [
            ("wh", "db", "raw", "Orders"),
            ("wh", "db", "stg", "orders"),
            ("wh", "db", "raw", "v1.2"),
            ("wh", "lake", "raw", "Orders"),
            ("wh", "db", "raw", "users"),
            ("app", "shop", "raw", "users"),
        ]
    ],
    {"wh": Defaults("db", "public", None), "app": Defaults("shop", "public", None)},
    {"exposure:Board": (), "exposure:stg.orders": ()},
)


@settings(derandomize=True, database=None)
@given(st.tuples(*[st.text(st.sampled_from('a.": '), min_size=1)] * 3))
def test_any_name_survives_its_asset_id(parts):
    name = TableName("wh", *parts)
    assert table_name(name.id) == name


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("RAW.ORDERS", "raw.Orders"),
        ("lake.raw.orders", "lake.raw.Orders"),
        ("wh:db.raw.orders.id", "raw.Orders.Id"),
        ('"v1.2"."A.B"', 'raw."v1.2"."a.b"'),
        ("app:users", "raw.users"),
        ("board", "Board"),
    ],
)
def test_any_case_and_any_shorter_form_is_understood(typed, shown):
    assert CATALOG.display(*CATALOG.resolve(typed)) == shown


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("raw.users", "app:shop.raw.users, wh:db.raw.users"),
        ("orders", "wh:db.raw.Orders, wh:db.stg.orders"),
        ("raw.ordrs", "did you mean raw.Orders?"),
        ("stg.orders.idd", "did you mean stg.orders.Id?"),
        ("stg.ordrs", "did you mean stg.orders?"),
        ("sgt.orders", "did you mean stg.orders?"),
        ("usrs", "did you mean raw.users?"),
        ("bord", "did you mean Board?"),
    ],
)
def test_an_unclear_name_lists_the_candidates(typed, message):
    with pytest.raises(InputError) as caught:
        CATALOG.resolve(typed)
    assert message in str(caught.value)


@pytest.mark.parametrize("typed", ["stg.orders.nope", "lake.raw.payments"])
def test_a_shared_beginning_alone_makes_no_suggestion(typed):
    with pytest.raises(InputError, match=f"column {typed}$"):
        CATALOG.resolve(typed)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("15 min", "15m"), ("1h30m", "1h 30m"), ("1.5 Days", "1d 12h"), ("2w", "14d")],
)
def test_lengths_of_time(typed, shown):
    assert format_duration(parse_duration(typed)) == shown


@pytest.mark.parametrize("typed", ["15", "0s", "-1h", "1 month", "", "1h junk"])
def test_what_is_no_length_of_time(typed):
    with pytest.raises(InputError):
        parse_duration(typed)


def test_a_table_goes_before_an_exposure_of_the_same_name():
    assert CATALOG.resolve("stg.orders").asset == "wh:db.stg.orders"
    assert CATALOG.resolve("exposure:stg.orders").asset == "exposure:stg.orders"
