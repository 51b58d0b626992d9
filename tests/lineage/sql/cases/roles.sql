-- case: values, conditions and constants
SELECT a, b * c AS d, CASE WHEN e > 0 THEN f END AS g, 1 AS one FROM s WHERE h = 1
--> out.a <- s.a
--> out.d <- s.b s.c
--> out.g <- s.e s.f
--> out <- s.h:filter
--> out reads s:filtered
--> out columns a d g one
--> out tallies

-- case: aggregates keep their role through CTEs
WITH x AS (SELECT k, sum(a) AS total, count(*) AS n FROM s GROUP BY k HAVING max(b) > 1)
SELECT k, total / n AS mean, n FROM x
--> out.k <- s.k
--> out.mean <- s.a:aggregate
--> out <- s.k:group s.b:filter
--> out reads s:filtered:grouped
--> out tallies mean n

-- case: an aggregate of everything
SELECT count(*) AS n FROM s
--> out reads s:grouped
--> out tallies n

-- case: ordinals and aliases as keys
SELECT lower(a) AS x, upper(b) AS y, min(c) AS z FROM s GROUP BY 1, y ORDER BY z
--> out.x <- s.a
--> out.y <- s.b
--> out.z <- s.c:aggregate
--> out <- s.a:group s.b:group s.c:order

-- case: group by all takes a tally of the level below as a key
-- dialects: duckdb snowflake databricks bigquery
SELECT n, count(*) AS buyers, sum(t) AS t FROM (SELECT k, count(a) AS n, sum(b) AS t FROM s GROUP BY ALL) GROUP BY ALL
--> out.n <- s.a:aggregate
--> out.t <- s.b:aggregate
--> out <- s.k:group s.a:group

-- case: rollup and grouping sets
-- dialects: postgres snowflake trino duckdb
SELECT sum(v) AS v FROM s GROUP BY ROLLUP (a, b), GROUPING SETS ((c), (d, e))
--> out.v <- s.v:aggregate
--> out <- s.a:group s.b:group s.c:group s.d:group s.e:group

-- case: an aggregate that the parser does not know
SELECT tidy(k) AS k, sketch(a) AS x FROM s GROUP BY k
--> out.k <- s.k
--> out.x <- s.a:aggregate
--> out <- s.k:group
--> out tallies x

-- case: distinct
SELECT a FROM (SELECT DISTINCT a, b FROM s) x
--> out.a <- s.a
--> out <- s.a:group s.b:group
--> out reads s:grouped

-- case: distinct on
-- dialects: postgres duckdb
SELECT DISTINCT ON (k) a FROM s ORDER BY k, t DESC
--> out.a <- s.a
--> out <- s.k:group s.k:order s.t:order

-- case: a column that a CTE selects in vain
WITH x AS (SELECT a, upper(b) AS b, (SELECT max(m) FROM u) AS m FROM s), idle AS (SELECT z FROM v)
SELECT a FROM x
--> out.a <- s.a
--> out reads s u:optional v:optional
--> out names s.b u.m v.z

-- case: window keys belong to their column
SELECT a, sum(b) OVER (PARTITION BY k ORDER BY t) AS run, lag(c) OVER (ORDER BY t) AS prev FROM s
--> out.a <- s.a
--> out.run <- s.b:aggregate s.k s.k:order s.t s.t:order
--> out.prev <- s.c s.t s.t:order
--> out reads s
--> out tallies run prev

-- case: named windows that build on each other
-- dialects: postgres duckdb bigquery mysql trino databricks
SELECT rank() OVER w2 AS r FROM s WINDOW w1 AS (PARTITION BY k), w2 AS (w1 ORDER BY t)
--> out.r <- s.k s.k:order s.t s.t:order

-- case: qualify
-- dialects: snowflake duckdb bigquery databricks redshift teradata
SELECT a FROM s QUALIFY row_number() OVER (PARTITION BY k ORDER BY t DESC) = 1
--> out.a <- s.a
--> out <- s.k:filter s.k:order s.t:filter s.t:order
--> out reads s:filtered
--> out tallies

-- case: the filter of an aggregate belongs to its column
-- dialects: postgres duckdb trino databricks sqlite
SELECT sum(a) FILTER (WHERE b > 0) AS x, max(c) AS y FROM s
--> out.x <- s.a:aggregate s.b:aggregate s.b:filter
--> out.y <- s.c:aggregate
--> out reads s:grouped

-- case: within group
-- dialects: postgres snowflake oracle
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a) AS p FROM s
--> out.p <- s.a:aggregate s.a:order

-- case: a correlated scalar subquery
SELECT s.a, (SELECT max(u.b) FROM u WHERE u.k = s.k) AS m FROM s
--> out.a <- s.a
--> out.m <- u.b:aggregate u.k:filter s.k:filter
--> out reads s u:optional:filtered
--> out tallies m

-- case: a scalar subquery that ends in a filter is not optional
SELECT a FROM (SELECT a, (SELECT max(b) FROM u) AS m FROM s) x WHERE a = m
--> out.a <- s.a
--> out <- s.a:filter u.b:filter
--> out reads s:filtered u:filtered

-- case: exists gives no value
SELECT CASE WHEN EXISTS (SELECT u.b FROM u WHERE u.k = s.k) THEN 1 END AS f FROM s
--> out.f <- u.k:filter s.k:filter
--> out names u.b

-- case: in, with the same name inside
SELECT a FROM s WHERE b IN (SELECT b FROM u)
--> out.a <- s.a
--> out <- s.b:filter u.b:filter
--> out reads s:filtered u:filtered

-- case: not in and not exists
SELECT s.a FROM s WHERE s.b NOT IN (SELECT b FROM u) AND NOT EXISTS (SELECT 1 FROM v WHERE v.k = s.k)
--> out.a <- s.a
--> out <- s.b:filter u.b:filter v.k:filter s.k:filter
--> out reads s:filtered u:filtered:negated v:filtered:negated

-- case: two negations cancel
SELECT s.a FROM s WHERE NOT EXISTS (SELECT 1 FROM u WHERE NOT EXISTS (SELECT 1 FROM v))
--> out.a <- s.a
--> out reads s:filtered u:filtered:negated v:filtered

-- case: a limit drops rows
-- dialects: postgres duckdb snowflake mysql
SELECT a FROM s ORDER BY b LIMIT 5
--> out.a <- s.a
--> out <- s.b:order
--> out reads s:filtered

-- case: union all
SELECT a AS x FROM s UNION ALL SELECT b FROM u WHERE c > 0
--> out.x <- s.a u.b
--> out <- u.c:filter
--> out reads s:unioned u:filtered:unioned

-- case: a table in every branch supplies all the rows
SELECT a FROM s UNION ALL SELECT b FROM s UNION ALL SELECT c FROM s
--> out.a <- s.a s.b s.c
--> out reads s

-- case: union without all merges rows
SELECT a FROM s UNION DISTINCT SELECT b FROM u
--> out.a <- s.a u.b
--> out <- s.a:group u.b:group
--> out reads s:unioned:grouped u:unioned:grouped

-- case: the right of except gives no value
SELECT a FROM s EXCEPT DISTINCT SELECT b FROM u
--> out.a <- s.a
--> out <- s.a:filter u.b:filter
--> out reads s:filtered:grouped u:filtered:negated:grouped

-- case: intersect
SELECT a FROM s INTERSECT DISTINCT SELECT b FROM u
--> out.a <- s.a u.b
--> out <- s.a:filter u.b:filter
--> out reads s:filtered:grouped u:filtered:grouped

-- case: union by name
-- dialects: duckdb snowflake
SELECT a, b FROM s UNION ALL BY NAME SELECT c, a FROM u
--> out.a <- s.a u.a
--> out.b <- s.b
--> out.c <- u.c
