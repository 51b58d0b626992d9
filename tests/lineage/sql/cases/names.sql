-- case: a CTE shadows the table that it reads
WITH s AS (SELECT b AS a FROM s) SELECT a FROM s
--> out.a <- s.b

-- case: an inner CTE shadows an outer one, and a qualified name neither
WITH x AS (SELECT a FROM s)
SELECT i.a, x.a AS o, y.a AS r FROM (WITH x AS (SELECT b AS a FROM u) SELECT a FROM x) i, x, lake.x y
--> out.a <- u.b
--> out.o <- s.a
--> out.r <- lake.x.a

-- case: recursion carries a source from column to column
-- dialects: postgres duckdb mysql trino snowflake sqlite
WITH RECURSIVE r (x, y, z) AS (SELECT a, b, c FROM s UNION ALL SELECT y, z, u.d FROM r JOIN u ON u.k = 1)
SELECT x FROM r
--> out.x <- s.a s.b s.c u.d
--> out <- u.k:join

-- case: recursion without the keyword
-- dialects: tsql oracle
WITH r AS (SELECT k, a FROM s UNION ALL SELECT c.k, r.a + c.b FROM s c JOIN r ON r.k = c.up) SELECT a FROM r
--> out.a <- s.a s.b
--> out <- s.k:join s.up:join
--> out reads s:filtered

-- case: a chain of stars in the manner of dbt, without schemas
WITH src AS (SELECT * FROM raw.s), other AS (SELECT * FROM raw.u),
renamed AS (SELECT id AS k, a FROM src),
done AS (SELECT renamed.*, other.b FROM renamed LEFT JOIN other ON other.k = renamed.k)
SELECT * FROM done
--> out.k <- raw.s.id
--> out.a <- raw.s.a
--> out.b <- raw.u.b
--> out <- raw.s.id:outer_join raw.u.k:outer_join
--> out columns k a b

-- case: a name through a union of stars
SELECT a FROM (SELECT * FROM s UNION ALL SELECT * FROM u) x
--> out.a <- s.a u.a

-- case: a star that cannot be expanded unresolvedens only its table
SELECT s.*, u.b FROM s CROSS JOIN u
--> out.b <- u.b
--> out unresolved s
--> out columns

-- case: star except and replace
-- dialects: bigquery duckdb
-- schema: s(a, b, c)
SELECT * EXCEPT (c) REPLACE (a + b AS a) FROM s
--> out.a <- s.a s.b
--> out.b <- s.b
--> out columns a b
--> out names s.c

-- case: star exclude and rename
-- dialects: snowflake duckdb
-- schema: s(a, b, c)
SELECT s.* EXCLUDE (c) RENAME (b AS d) FROM s
--> out.a <- s.a
--> out.d <- s.b

-- case: star ilike
-- dialects: snowflake
-- schema: s(a_id, b)
SELECT * ILIKE '%ID' FROM s
--> out.a_id <- s.a_id

-- case: replace, without a schema
-- dialects: bigquery duckdb snowflake
SELECT a, c FROM (SELECT * REPLACE (b AS a) FROM s)
--> out.a <- s.b
--> out.c <- s.c

-- case: columns
-- dialects: duckdb
-- schema: s(a1, a2, b)
SELECT max(COLUMNS('a.')) FROM s
--> out.a1 <- s.a1:aggregate
--> out.a2 <- s.a2:aggregate

-- case: from first
-- dialects: duckdb
-- schema: s(a)
CREATE TABLE t AS FROM s
--> t.a <- s.a

-- case: a lateral alias
-- dialects: snowflake duckdb databricks redshift clickhouse
SELECT a + 1 AS x, x * b AS y FROM s WHERE y > 0
--> out.x <- s.a
--> out.y <- s.a s.b
--> out <- s.a:filter s.b:filter

-- case: no lateral aliases in standard SQL
-- dialects: postgres bigquery trino tsql mysql none
SELECT a AS b, b AS c FROM s
--> out.b <- s.a
--> out.c <- s.b

-- case: a real column wins over an alias
-- dialects: snowflake duckdb
SELECT a + b AS a, a AS old FROM s
--> out.a <- s.a s.b
--> out.old <- s.a

-- case: a name that either table may hold
SELECT s.a, b FROM s CROSS JOIN u
--> out.a <- s.a
--> out unresolved s u
--> out names s.b u.b

-- case: another mention settles whose it is
SELECT k, j FROM s JOIN u ON s.k = u.j
--> out.k <- s.k
--> out.j <- u.j
--> out <- s.k:join u.j:join

-- case: the table without a schema holds what the other lacks
-- schema: s(a)
SELECT a, b FROM s CROSS JOIN u
--> out.a <- s.a
--> out.b <- u.b

-- case: a column that the table has lost keeps its edge
-- schema: s(a) u(k)
WITH x AS (SELECT * FROM s) SELECT gone, u.lost FROM x CROSS JOIN (SELECT lost FROM u) u
--> out.gone <- s.gone
--> out.lost <- u.lost

-- case: a lost column that two tables could have held
-- schema: s(a) u(k)
SELECT a, gone FROM s CROSS JOIN u
--> out.a <- s.a
--> out unresolved s u
--> out names s.gone u.gone

-- case: a column that a subquery lacks
SELECT b FROM (SELECT a FROM s) x
--> out unresolved s

-- case: the catalog's spelling is kept
-- schema: s(ORDER_ID, Amount) t(ID, AMOUNT)
CREATE TABLE t AS SELECT order_id AS id, amount FROM s
--> t.ID <- s.ORDER_ID
--> t.AMOUNT <- s.Amount

-- case: quotes tell names apart where names fold down
-- dialects: postgres
-- schema: s(id, ID)
WITH "S" AS (SELECT 1 AS id) SELECT Id AS Low, "ID" AS "High" FROM S
--> out.low <- s.id
--> out.High <- s.ID

-- case: quotes tell names apart where names fold up
-- dialects: snowflake oracle
-- schema: s(id, ID)
SELECT id AS high, "id" AS low FROM s
--> out.high <- s.ID
--> out.low <- s.id

-- case: one column spelt in two ways
-- dialects: snowflake duckdb bigquery mysql tsql
SELECT Amount AS a, AMOUNT AS b FROM s
--> out.a <- s.Amount
--> out.b <- s.Amount

-- case: reserved words, quotes and dots in names
-- dialects: postgres duckdb snowflake trino
SELECT "select", "a""b" AS x FROM "my.schema"."order"
--> out.select <- "my.schema".order.select
--> out.x <- "my.schema".order.a"b

-- case: a project with dashes
-- dialects: bigquery
SELECT x.a, y.b FROM `my-proj.d.s` x, my-proj-1.d.u y
--> out.a <- my-proj.d.s.a
--> out.b <- my-proj-1.d.u.b

-- case: tables of one name in two schemas
SELECT one.s.a, two.s.b FROM one.s CROSS JOIN two.s
--> out.a <- one.s.a
--> out.b <- two.s.b

-- case: brackets, hints and a missing schema
-- dialects: tsql
SELECT x = [a] FROM db..[s] WITH (NOLOCK)
--> out.x <- db.dbo.s.a

-- case: identifier
-- dialects: snowflake databricks
SELECT a FROM IDENTIFIER('d.s')
--> out.a <- d.s.a

-- case: date parts are no columns
-- dialects: none snowflake redshift tsql databricks
SELECT dateadd(day, 1, a) AS x, datediff(month, b, c) AS y, day FROM s
--> out.x <- s.a
--> out.y <- s.b s.c
--> out.day <- s.day

-- case: date parts in BigQuery
-- dialects: bigquery
SELECT date_diff(a, b, DAY) AS x, date_trunc(c, WEEK(MONDAY)) AS y, date_add(day, INTERVAL n DAY) AS z FROM s
--> out.x <- s.a s.b
--> out.y <- s.c
--> out.z <- s.day s.n

-- case: a date part in MySQL
-- dialects: mysql
SELECT timestampdiff(DAY, a, b) AS x, datediff(day, c) AS y FROM s
--> out.x <- s.a s.b
--> out.y <- s.day s.c

-- case: column lists on aliases
SELECT x.p, v.n FROM (SELECT a FROM s) x (p) CROSS JOIN (VALUES (1), (2)) v (n)
--> out.p <- s.a

-- case: a named expression
-- dialects: clickhouse
WITH a * 2 AS twice, (SELECT max(b) FROM u) AS top SELECT twice + top AS x FROM s FINAL PREWHERE c = 1
--> out.x <- s.a u.b:aggregate
--> out <- s.c:filter

-- case: backticks without a dialect
-- dialects: none
SELECT `a` FROM `d`.`s`
--> out.a <- d.s.a

-- case: a recursive clause may read ahead
-- dialects: postgres
WITH RECURSIVE x AS (SELECT v, user AS who FROM y), y AS (SELECT a AS v FROM s) SELECT * FROM x
--> out.v <- s.a
--> out reads s

-- case: backslash escapes without a dialect
-- dialects: none
SELECT concat('it\'s', a) AS x FROM s
--> out.x <- s.a

-- case: a column by identifier
-- dialects: snowflake
SELECT IDENTIFIER('a') AS x, ids.nextval AS n FROM s
--> out.x <- s.a

-- case: a key that both tables have means the output of that name
-- dialects: mysql snowflake
-- schema: s(k, a) u(k, b)
SELECT s.k, max(b) AS b FROM s CROSS JOIN u GROUP BY k
--> out.k <- s.k
--> out.b <- u.b:aggregate
--> out <- s.k:group

-- case: ordered by all
-- dialects: snowflake duckdb
SELECT a FROM s ORDER BY ALL
--> out.a <- s.a
--> out <- s.a:order

-- case: outputs named after their functions
-- dialects: postgres
SELECT date_trunc('day', a), string_agg(b, ',') FROM s
--> out.date_trunc <- s.a
--> out.string_agg <- s.b:aggregate

-- case: an abbreviated date part
-- dialects: redshift
SELECT datepart(hr, a) AS h FROM s
--> out.h <- s.a

-- case: the columns that a stream adds
-- dialects: snowflake
SELECT a FROM s WHERE metadata$action = 'INSERT'
--> out.a <- s.a

-- case: a table read as a stream
-- dialects: databricks
SELECT x.a FROM STREAM s x
--> out.a <- s.a

-- case: a table named by a variable
-- dialects: snowflake
SELECT s.a, x.b FROM s, IDENTIFIER($other) x
--> out.a <- s.a
--> out unresolved s

-- case: a quoted date part, where the dialect expects it last
-- dialects: none postgres
SELECT datediff('day', a, b) AS days, date_add('hours', 1, c) AS later FROM s
--> out.days <- s.a s.b
--> out.later <- s.c

-- case: an alias in a join and in a table function
-- dialects: snowflake
-- schema: s(a, b) u(k)
SELECT lower(a) AS code, split(b, ',') AS parts, f.value AS part
FROM s JOIN u ON code = u.k, LATERAL FLATTEN(parts) f
--> out.code <- s.a
--> out.parts <- s.b
--> out.part <- s.b
--> out <- s.a:join u.k:join

-- case: an alias before it is given, and one for a column that is gone
-- dialects: clickhouse
-- schema: s(a, pair)
SELECT x * 2 AS y, a + 1 AS x, pair.1 AS head, gone AS gone FROM s
--> out.y <- s.a
--> out.x <- s.a
--> out.head <- s.pair
--> out.gone <- s.gone
