-- case: inner and left
SELECT s.a, v.c FROM s JOIN u ON u.k = s.k LEFT JOIN v ON v.j = s.j
--> out.a <- s.a
--> out.c <- v.c
--> out <- s.k:join u.k:join s.j:outer_join v.j:outer_join
--> out reads s:filtered u:filtered v:optional

-- case: right
SELECT s.a FROM s RIGHT JOIN u ON u.k = s.k
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join
--> out reads s:optional u

-- case: in a full join each side supplies some of the rows
SELECT s.a FROM s FULL OUTER JOIN u ON u.k = s.k
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join
--> out reads s:optional:unioned u:optional:unioned

-- case: an inner join behind an outer one
WITH x AS (SELECT u.k, v.c FROM u JOIN v ON v.j = u.j)
SELECT x.c FROM s LEFT JOIN x ON x.k = s.k
--> out.c <- v.c
--> out <- s.k:outer_join u.k:outer_join u.j:outer_join v.j:outer_join
--> out reads s u:optional:filtered v:optional:filtered

-- case: a filter on the far side makes the join inner
WITH x AS (SELECT s.a, u.b FROM s LEFT JOIN u ON u.k = s.k) SELECT a FROM x WHERE b > 0
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join u.b:filter
--> out reads s:filtered u:filtered

-- case: a filter that lets nulls through does not
SELECT s.a FROM s LEFT JOIN u ON u.k = s.k WHERE coalesce(u.b, 1) > 0 AND u.gone IS NULL
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join u.b:filter u.gone:filter
--> out reads s:filtered u:optional:filtered:negated

-- case: an anti-join by is null
SELECT s.a FROM s LEFT JOIN u ON u.k = s.k WHERE u.k IS NULL
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join u.k:filter
--> out reads s:filtered u:filtered:negated

-- case: is not null is no anti-join
SELECT s.a FROM s LEFT JOIN u ON u.k = s.k WHERE u.k IS NOT NULL
--> out.a <- s.a
--> out <- s.k:outer_join u.k:outer_join u.k:filter
--> out reads s:filtered u:filtered

-- case: an anti-join by name hides its right side
-- dialects: databricks duckdb
-- schema: s(k, a) u(k, b)
SELECT * FROM s ANTI JOIN u ON u.k = s.k
--> out.k <- s.k
--> out.a <- s.a
--> out <- s.k:join u.k:join
--> out reads s:filtered u:filtered:negated

-- case: a table on both sides is not optional
SELECT p.a FROM s c LEFT JOIN s p ON p.k = c.up
--> out.a <- s.a
--> out <- s.k:outer_join s.up:outer_join
--> out reads s

-- case: commas
-- schema: s(k, a) u(j, b)
SELECT a FROM s, u WHERE k = j AND b = 1
--> out.a <- s.a
--> out <- s.k:join u.j:join u.b:filter

-- case: the plus sign of Oracle
-- dialects: oracle
SELECT u.b FROM s, u WHERE s.k = u.k(+)
--> out.b <- u.b
--> out <- s.k:outer_join u.k:outer_join
--> out reads s u:optional

-- case: using
-- dialects: postgres snowflake bigquery mysql databricks
-- schema: s(a, k) u(k, b)
SELECT * FROM s JOIN u USING (k)
--> out.k <- s.k u.k
--> out.a <- s.a
--> out.b <- u.b
--> out <- s.k:join u.k:join
--> out columns k a b
--> out reads s:filtered u:filtered

-- case: using twice, without schemas
SELECT k, v.c FROM s JOIN u USING (k) LEFT JOIN v USING (k)
--> out.k <- s.k u.k v.k
--> out.c <- v.c
--> out <- s.k:join u.k:join s.k:outer_join u.k:outer_join v.k:outer_join

-- case: natural
-- dialects: duckdb sqlite
-- schema: s(a, k) u(k, b)
SELECT * FROM s NATURAL JOIN u
--> out.k <- s.k u.k
--> out.a <- s.a
--> out.b <- u.b
--> out <- s.k:join u.k:join
--> out columns a k b

-- case: natural, without schemas
-- dialects: postgres
SELECT s.a FROM s NATURAL JOIN u
--> out.a <- s.a
--> out unresolved s u

-- case: joins in parentheses
SELECT v.c FROM s LEFT JOIN (u JOIN v ON v.j = u.j) ON u.k = s.k
--> out.c <- v.c
--> out <- s.k:outer_join u.k:outer_join u.j:outer_join v.j:outer_join
--> out reads s u:optional:filtered v:optional:filtered

-- case: lateral
-- dialects: postgres duckdb trino mysql snowflake
SELECT x.m FROM s LEFT JOIN LATERAL (SELECT u.b + s.a AS m FROM u WHERE u.k = s.k) x ON TRUE
--> out.m <- u.b s.a
--> out <- u.k:filter s.k:filter
--> out reads s u:optional:filtered

-- case: apply
-- dialects: tsql
SELECT x.b, p.value FROM s OUTER APPLY (SELECT TOP 1 b FROM u WHERE u.k = s.k) x
CROSS APPLY string_split(s.tags, ',') p
--> out.b <- u.b
--> out.value <- s.tags
--> out <- u.k:filter s.k:filter
--> out reads s u:optional:filtered

-- case: asof
-- dialects: snowflake
SELECT u.b FROM s ASOF JOIN u MATCH_CONDITION (s.t >= u.t) ON s.k = u.k
--> out.b <- u.b
--> out <- s.t:outer_join u.t:outer_join s.k:outer_join u.k:outer_join
--> out reads s u:optional

-- case: connect by
-- dialects: oracle snowflake
SELECT a, level AS depth FROM s START WITH up IS NULL CONNECT BY PRIOR k = up
--> out.a <- s.a
--> out <- s.k:join s.up:join
