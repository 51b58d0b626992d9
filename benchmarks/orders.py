"""Tables of orders in PostgreSQL, for the benchmarks that need many or large ones."""

import psycopg

# Each column is a function of the row's number, `n`. A tenth of the coupons are null.
_COLUMNS = {
    "customer_id": "n * 7919 % 1000",
    "quantity": "1 + n % 5",
    "amount": "CAST(10 + n * 31 % 900 / 10.0 AS numeric(10, 2))",
    "weight": "CAST(1 + n * 17 % 40 AS double precision)",
    "status": "CAST((ARRAY['open', 'paid', 'sent'])[1 + n % 3] AS varchar(20))",
    "address": "CAST(n % 200 || ' Harbour Road' AS varchar(80))",
    "coupon": "CAST(CASE WHEN n % 10 > 0 THEN 'C' || n % 50 END AS varchar(20))",
    "is_gift": "n % 7 = 0",
}


def columns(width):
    """Names and values. Past ten columns the same kinds repeat."""
    repeated = [(f"{name}{turn or ''}", v) for turn in range(width) for name, v in _COLUMNS.items()]
    return {"id": "n", "created_at": "moment", **dict(repeated[: width - 2])}


def rows(count, days, width=10):
    """A query for that many rows, evenly spread over the days up to now."""
    return f"""
        SELECT {", ".join(f"{value} AS {name}" for name, value in columns(width).items())}
        FROM generate_series(1, CAST({count} AS bigint)) n,
          LATERAL (SELECT now() - interval '{days * 86_400 / count} s' * ({count} - n) AS moment) t
    """


def create(url, tables, count, days, width=10):
    first, *others = tables
    execute(url, [f"CREATE TABLE {first} AS {rows(count, days, width)}"])
    execute(url, [f"CREATE TABLE {table} AS TABLE {first}" for table in others])


def add_a_row(url, tables):
    execute(url, [f"INSERT INTO {table} {rows(1, 0)}" for table in tables])


def execute(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for start in range(0, len(statements), 200):  # a transaction holds a lock for each table
            connection.execute(";".join(statements[start : start + 200]))
