-- case: an insert's column list maps by position
INSERT INTO t (y, x) SELECT x, y FROM s
--> t.y <- s.x
--> t.x <- s.y

-- case: without a list, the target's columns do
-- schema: t(p, q, r)
INSERT INTO t SELECT a, b + c FROM s
--> t.p <- s.a
--> t.q <- s.b s.c

-- case: positions on either side of a star
INSERT INTO t (p, q, r) SELECT u.a, s.*, u.b FROM s CROSS JOIN u
--> t.p <- u.a
--> t.r <- u.b
--> t unresolved s

-- case: more values than columns
INSERT INTO t (p) SELECT a, b FROM s
--> t.p <- s.a
--> t unresolved s

-- case: by name
-- dialects: duckdb databricks
-- schema: t(a, b)
INSERT INTO t BY NAME SELECT b, a FROM s
--> t.a <- s.a
--> t.b <- s.b

-- case: overwrite with fixed and dynamic partitions
-- dialects: hive spark databricks
-- schema: t(p, region, day)
INSERT OVERWRITE TABLE t PARTITION (region = 'eu', day) SELECT a, b FROM s
--> t.p <- s.a
--> t.day <- s.b

-- case: overwrite into
-- dialects: snowflake
INSERT OVERWRITE INTO t (p) SELECT a FROM s
--> t.p <- s.a

-- case: several targets, first match
-- dialects: snowflake oracle
INSERT FIRST WHEN a > 1 THEN INTO t (p) VALUES (b) WHEN c > 1 THEN INTO u (q) VALUES (b) ELSE INTO v (x, y, z)
SELECT a, b, c FROM s
--> t.p <- s.b
--> t <- s.a:filter
--> u.q <- s.b
--> u <- s.a:filter s.c:filter
--> v.x <- s.a
--> v.y <- s.b
--> v.z <- s.c
--> v <- s.a:filter s.c:filter

-- case: several targets, from first
-- dialects: hive spark
FROM s x INSERT OVERWRITE TABLE t SELECT x.a WHERE x.b > 0 INSERT INTO TABLE u SELECT c
--> t.a <- s.a
--> t <- s.b:filter
--> u.c <- s.c

-- case: several targets from a join
-- dialects: hive
FROM s JOIN v ON s.k = v.k INSERT OVERWRITE TABLE t SELECT s.a INSERT INTO TABLE u SELECT v.c
--> t.a <- s.a
--> t <- s.k:join v.k:join
--> u.c <- v.c
--> u <- s.k:join v.k:join

-- case: on conflict
-- dialects: postgres duckdb
INSERT INTO t (k, p) SELECT k, a FROM s ON CONFLICT (k) DO UPDATE SET total = t.total + excluded.p
--> t.k <- s.k
--> t.p <- s.a
--> t.total <- t.total s.a

-- case: on duplicate key
-- dialects: mysql
INSERT INTO t (p) SELECT a FROM s ON DUPLICATE KEY UPDATE q = VALUES(p), r = s.b
--> t.p <- s.a
--> t.q <- s.a
--> t.r <- s.b

-- case: replace
-- dialects: mysql sqlite
REPLACE INTO t (p) SELECT a FROM s
--> t.p <- s.a

-- case: CTEs that write
-- dialects: postgres
WITH moved AS (DELETE FROM s WHERE old RETURNING a), copied AS (INSERT INTO u (q) SELECT b FROM v)
INSERT INTO t (p) SELECT a FROM moved
--> t.p <- s.a
--> t <- s.old:filter
--> t reads s:filtered
--> u.q <- v.b
--> u reads v

-- case: a view's column list
CREATE VIEW t (p, q) AS SELECT a, b FROM s
--> t.p <- s.a
--> t.q <- s.b

-- case: a materialized view
-- dialects: postgres
CREATE MATERIALIZED VIEW IF NOT EXISTS t (p) WITH (fillfactor = 70) AS SELECT a FROM s WITH NO DATA
--> t.p <- s.a

-- case: a view as MySQL prints it
-- dialects: mysql
CREATE ALGORITHM=UNDEFINED DEFINER=`app`@`%` SQL SECURITY DEFINER VIEW `t` AS select `d`.`s`.`a` AS `p` from `d`.`s` WITH CASCADED CHECK OPTION
--> t.p <- d.s.a

-- case: a dynamic table
-- dialects: snowflake
CREATE OR REPLACE DYNAMIC TABLE t TARGET_LAG = '1 hour' WAREHOUSE = w AS SELECT a FROM s
--> t.a <- s.a

-- case: storage options that the parser does not know
CREATE TABLE t SHARDED SOMEHOW (a) AS SELECT a FROM s
--> t.a <- s.a

-- case: a view that feeds a table
-- dialects: clickhouse
CREATE MATERIALIZED VIEW v TO t AS SELECT a FROM s
--> t.a <- s.a

-- case: alter view
-- dialects: tsql mysql spark
ALTER VIEW t AS SELECT a FROM s
--> t.a <- s.a

-- case: select into
-- dialects: tsql postgres redshift
SELECT a INTO t FROM s UNION ALL SELECT b FROM u
--> t.a <- s.a u.b

-- case: clone
-- dialects: snowflake bigquery databricks
-- schema: s(a)
CREATE TABLE t CLONE s
--> t.a <- s.a

-- case: like copies no data
-- dialects: mysql snowflake spark
-- schema: s(a)
CREATE TABLE t LIKE s
--> t reads s:optional
--> t columns a

-- case: update from
-- dialects: postgres snowflake duckdb bigquery redshift
UPDATE t SET p = s.a, q = t.q + 1 FROM s WHERE s.k = t.k
--> t.p <- s.a s.k:outer_join t.k:outer_join
--> t.q <- t.q s.k:outer_join t.k:outer_join
--> t reads s:optional:filtered t:optional:filtered

-- case: update through an alias
-- dialects: tsql
UPDATE x SET p += y.a OUTPUT inserted.p FROM d.t AS x JOIN s AS y ON y.k = x.k
--> d.t.p <- s.a d.t.p s.k:outer_join d.t.k:outer_join

-- case: update of the joined table
-- dialects: mysql
UPDATE s JOIN t ON s.k = t.k SET t.p = s.a
--> t.p <- s.a s.k:outer_join t.k:outer_join

-- case: update of several columns at once
-- dialects: postgres oracle
UPDATE t SET (p, q) = (SELECT a, b FROM s WHERE s.k = t.k)
--> t.p <- s.a s.k:filter t.k:filter
--> t.q <- s.b s.k:filter t.k:filter

-- case: an update to a constant is no lineage
UPDATE t SET p = 1 WHERE q = 2

-- case: delete
DELETE FROM t WHERE k IN (SELECT k FROM s)
--> t <- t.k:filter s.k:filter

-- case: merge
-- dialects: snowflake postgres bigquery databricks tsql trino duckdb
MERGE INTO t USING (SELECT k, a, gone FROM s) x ON t.k = x.k
WHEN MATCHED AND x.gone = 1 THEN DELETE
WHEN MATCHED THEN UPDATE SET p = x.a + t.p
WHEN NOT MATCHED THEN INSERT (k, q) VALUES (k, a)
--> t.p <- s.a t.p
--> t.k <- s.k
--> t.q <- s.a
--> t <- t.k:join s.k:join s.gone:filter

-- case: merge with stars
-- dialects: databricks
-- schema: s(a, k, extra) t(k, a)
MERGE INTO t USING s ON t.k = s.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
--> t.k <- s.k
--> t.a <- s.a
--> t <- t.k:join s.k:join

-- case: merge of whole rows
-- dialects: bigquery
-- schema: s(a, b) t(p, q)
MERGE t USING s ON FALSE WHEN NOT MATCHED THEN INSERT ROW WHEN NOT MATCHED BY SOURCE THEN DELETE
--> t.p <- s.a
--> t.q <- s.b

-- case: copy from a stage
-- dialects: snowflake
COPY INTO t (p) FROM (SELECT $1:a FROM @landing/day)
--> t columns p
--> t partial stage://landing/day

-- case: what does not parse keeps its tables
INSERT INTO d.t WITH x (n) AS (SELECT extract(year FROM a) FROM d.s) SELECT n ?? !! FROM x, u y JOIN v ON (
--> d.t unresolved d.s u v

-- case: an unfinished select keeps its tables too
SELECT a, FROM s WHERE (
--> out unresolved s

-- case: a deep clone
-- dialects: databricks
-- schema: s(a)
CREATE OR REPLACE TABLE t DEEP CLONE s VERSION AS OF 3
--> t.a <- s.a

-- case: a stream
-- dialects: snowflake
-- schema: s(a)
CREATE STREAM t ON TABLE s APPEND_ONLY = TRUE
--> t.a <- s.a

-- case: an update of two tables
-- dialects: mysql
UPDATE t, u x SET t.p = x.a, x.q = t.b
--> t.p <- u.a
--> u.q <- t.b

-- case: hints and top
-- dialects: tsql
INSERT INTO t WITH (TABLOCK) (p) SELECT doc.value('.', 'int') FROM s; UPDATE TOP (9) u SET q = s.b FROM s
--> t.p <- s.doc
--> u.q <- s.b

-- case: an update with from first, and column attributes
-- dialects: teradata
UPDATE t FROM s SET p = s.a WHERE s.b = 1; CREATE VIEW v AS SELECT c (FORMAT '9999') FROM s
--> t.p <- s.a s.b:filter
--> v.c <- s.c
