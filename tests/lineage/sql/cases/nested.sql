-- case: unnest with column names
-- dialects: trino postgres duckdb athena
SELECT x, y, n, a FROM s CROSS JOIN UNNEST(xs, ys) WITH ORDINALITY AS e (x, y, n)
--> out.x <- s.xs
--> out.y <- s.ys
--> out.n <- s.xs s.ys
--> out.a <- s.a

-- case: unnest of a map
-- dialects: trino
SELECT k, v FROM s CROSS JOIN UNNEST(m) AS e (k, v)
--> out.k <- s.m
--> out.v <- s.m

-- case: unnest of structs
-- dialects: bigquery
SELECT a, i.price, tag, n, (SELECT p.value.text FROM UNNEST(params) p WHERE p.key = 'x') AS x
FROM d.s, UNNEST(items) i WITH OFFSET n LEFT JOIN s.tags tag
--> out.a <- d.s.a
--> out.price <- d.s.items
--> out.tag <- d.s.tags
--> out.n <- d.s.items
--> out.x <- d.s.params d.s.params:filter

-- case: unnest without an alias
-- dialects: bigquery
-- schema: s(a, items, params)
SELECT a, price, (SELECT value FROM UNNEST(params) WHERE key = a) AS x FROM s, UNNEST(items)
--> out.a <- s.a
--> out.price <- s.items
--> out.x <- s.params s.params:filter s.a:filter

-- case: flatten
-- dialects: snowflake
SELECT a, f.value:id::int AS id, g.key FROM s, LATERAL FLATTEN(input => doc:items) f, TABLE(FLATTEN(f.value)) g
--> out.a <- s.a
--> out.id <- s.doc
--> out.key <- s.doc

-- case: lateral view
-- dialects: hive spark databricks
SELECT a, x, p.k FROM s LATERAL VIEW explode(xs) e AS x LATERAL VIEW OUTER explode(m) p AS k, v
--> out.a <- s.a
--> out.x <- s.xs
--> out.k <- s.m

-- case: a generator with several names
-- dialects: spark
SELECT posexplode(xs) AS (n, x) FROM s
--> out.n <- s.xs
--> out.x <- s.xs

-- case: functions that return sets
-- dialects: postgres
SELECT a, e.value, item ->> 'id' AS id, d, t FROM s, jsonb_each(s.doc) e, jsonb_array_elements(s.list) item,
generate_series(s.lo, s.hi) d, unnest(s.tags) t
--> out.a <- s.a
--> out.value <- s.doc
--> out.id <- s.list
--> out.d <- s.lo s.hi
--> out.t <- s.tags

-- case: array join
-- dialects: clickhouse
SELECT a, x FROM s ARRAY JOIN xs AS x
--> out.a <- s.a
--> out.x <- s.xs

-- case: a path into a super column
-- dialects: redshift
SELECT i.price FROM d.s c, c.items i
--> out.price <- d.s.items

-- case: openjson
-- dialects: tsql
SELECT a, id FROM s CROSS APPLY OPENJSON(s.doc) WITH (id int '$.id') j
--> out.a <- s.a
--> out.id <- s.doc

-- case: json_table
-- dialects: mysql oracle
SELECT a, id FROM s, JSON_TABLE(s.doc, '$[*]' COLUMNS (id int PATH '$.id')) j
--> out.a <- s.a
--> out.id <- s.doc

-- case: struct paths
-- dialects: bigquery databricks duckdb trino
SELECT addr.city, x.addr.geo.lat, x.a.b.c.d.e AS deep, xs[1].name AS first FROM s x
--> out.city <- s.addr
--> out.lat <- s.addr
--> out.deep <- s.a
--> out.first <- s.xs

-- case: a member of a struct that the query builds
-- dialects: bigquery databricks
SELECT p.x, p.* FROM (SELECT STRUCT(a AS x, b AS y) AS p FROM s)
--> out.x <- s.a
--> out.y <- s.b

-- case: the newest row as a struct
-- dialects: bigquery
-- schema: s(k, a)
SELECT newest.* FROM (SELECT ARRAY_AGG(x ORDER BY x.k LIMIT 1)[OFFSET(0)] AS newest FROM s x GROUP BY k)
--> out.k <- s.k:aggregate s.k:order
--> out.a <- s.a:aggregate s.k:order
--> out <- s.k:group

-- case: json paths
-- dialects: postgres duckdb mysql
SELECT doc -> '$.a' ->> '$.b' AS x FROM s
--> out.x <- s.doc

-- case: lambdas
-- dialects: databricks trino duckdb
SELECT filter(xs, x -> x.n > lo) AS y FROM s
--> out.y <- s.xs s.lo

-- case: a comprehension and a chained call
-- dialects: duckdb
-- schema: s(xs, n, a)
SELECT [x * n FOR x IN xs IF x > 0] AS y, a.upper() AS z FROM s
--> out.y <- s.xs s.n
--> out.z <- s.a

-- case: a whole row
-- dialects: postgres
-- schema: s(a, b)
SELECT to_jsonb(x) AS doc, (x).a, count(x.*) OVER () AS n FROM s x
--> out.doc <- s.a s.b
--> out.a <- s.a

-- case: a whole row without a schema
-- dialects: bigquery
SELECT to_json_string(x) AS doc FROM s x
--> out unresolved s

-- case: a star as an argument
-- dialects: snowflake
-- schema: s(a, b)
SELECT object_construct(*) AS doc, $2 AS second FROM s
--> out.doc <- s.a s.b
--> out.second <- s.b

-- case: pivot
-- dialects: bigquery databricks duckdb oracle snowflake
-- schema: s(k, m, v)
SELECT * FROM s PIVOT (sum(v) FOR m IN ('x' AS jan, 'y' AS feb))
--> out.k <- s.k
--> out.jan <- s.v:aggregate s.m:filter
--> out.feb <- s.v:aggregate s.m:filter
--> out <- s.k:group
--> out tallies jan feb
--> out reads s:grouped

-- case: pivot of a subquery, with an alias
-- dialects: tsql
SELECT p.k, [1] AS one FROM (SELECT k, m, v FROM s) x PIVOT (max(v) FOR m IN ([1], [2])) p
--> out.k <- s.k
--> out.one <- s.v:aggregate s.m:filter
--> out <- s.k:group

-- case: pivot with two aggregates
-- dialects: duckdb databricks
-- schema: s(m, v, w)
SELECT x_lo, y_hi FROM s PIVOT (min(v) AS lo, max(w) AS hi FOR m IN ('x', 'y'))
--> out.x_lo <- s.v:aggregate s.m:filter
--> out.y_hi <- s.w:aggregate s.m:filter

-- case: pivot whose columns the data decides
-- dialects: duckdb
CREATE TABLE t AS PIVOT s ON m USING sum(v) GROUP BY k
--> t.k <- s.k
--> t <- s.k:group
--> t unresolved s

-- case: unpivot
-- dialects: bigquery databricks duckdb oracle snowflake tsql
SELECT k, m, v FROM s UNPIVOT (v FOR m IN (jan, feb)) p
--> out.k <- s.k
--> out.v <- s.jan s.feb
--> out.m <- s.jan:filter s.feb:filter

-- case: unpivot in pairs
-- dialects: bigquery
SELECT v, w FROM s UNPIVOT ((v, w) FOR m IN ((a, b) AS 'x', (c, d) AS 'y'))
--> out.v <- s.a s.c
--> out.w <- s.b s.d

-- case: the short unpivot
-- dialects: duckdb
-- schema: s(k, jan, feb)
SELECT k, v FROM (UNPIVOT s ON COLUMNS(* EXCLUDE (k)) INTO NAME m VALUE v)
--> out.k <- s.k
--> out.v <- s.jan s.feb

-- case: match_recognize
-- dialects: snowflake trino
SELECT k, peak FROM s MATCH_RECOGNIZE (PARTITION BY k ORDER BY t MEASURES max(up.v) AS peak PATTERN (up+) DEFINE up AS w > 0)
--> out.k <- s.k
--> out.peak <- s.v:aggregate
--> out <- s.k:group s.t:order s.w:filter

-- case: a chained call, and a function in a schema
-- dialects: duckdb
SELECT a.lower().trim() AS x, tools.tidy(b) AS y FROM s
--> out.x <- s.a
--> out.y <- s.b

-- case: a built-in function as DuckDB writes it in a view
-- dialects: duckdb
-- schema: s(a)
SELECT main."trim"(a) AS x FROM s
--> out.x <- s.a

-- case: select as value
-- dialects: bigquery
-- schema: s(a, b)
SELECT AS VALUE x FROM s x
--> out.a <- s.a
--> out.b <- s.b

-- case: an array of structs that the query builds
-- dialects: bigquery
SELECT e.v FROM s, UNNEST([STRUCT(k AS n, a AS v), STRUCT(j, b)]) e
--> out.v <- s.a s.b

-- case: a script as a transform
-- dialects: hive spark
SELECT TRANSFORM (a, b) USING 'tidy' AS (x, y) FROM s
--> out.x <- s.a s.b
--> out.y <- s.a s.b

-- case: an array within an unnested struct is no table
-- dialects: bigquery
SELECT (SELECT max(text) FROM h.labels) AS label, p.sku FROM s, UNNEST(hits) h, h.products p
--> out.label <- s.hits:aggregate
--> out.sku <- s.hits
--> out reads s

-- case: members of an unnested struct that has an alias
-- dialects: bigquery
-- schema: s(a, items, params)
SELECT a, price, (SELECT text FROM UNNEST(params) p WHERE key = 'x') AS x FROM s, UNNEST(items) i
--> out.a <- s.a
--> out.price <- s.items
--> out.x <- s.params s.params:filter

-- case: members of the nearest array
-- dialects: bigquery
-- schema: s(items, params)
SELECT price, (SELECT text FROM x.params) AS text FROM s x, x.items
--> out.price <- s.items
--> out.text <- s.params

-- case: an exploded array without an alias
-- dialects: spark
SELECT col FROM (SELECT explode(items) FROM s)
--> out.col <- s.items

-- case: a window of time
-- dialects: spark databricks
SELECT window.start AS hour FROM s GROUP BY k, window(at_time, '1 hour')
--> out.hour <- s.at_time
--> out <- s.k:group s.at_time:group

-- case: a function that runs SQL of its own
-- dialects: tsql
SELECT s.a, r.b FROM s CROSS JOIN OPENQUERY(remote, 'SELECT b FROM u') r
--> out.a <- s.a
--> out.b <- external://remote/u.b

-- case: a method of a subquery, and of a qualified column
-- dialects: tsql
SELECT (SELECT u.b + c FROM u FOR XML PATH(''), TYPE).value('.', 'varchar(max)') AS x,
  s.doc.value('/a', 'int') AS y
FROM s
--> out.x <- u.b u.c
--> out.y <- s.doc

-- case: methods of expressions
-- dialects: duckdb
SELECT (a + s.b).abs() AS x, lower(c).trim().upper() AS y, s.d.lower() AS z FROM s
--> out.x <- s.a s.b
--> out.y <- s.c
--> out.z <- s.d
