-- case: the members of struct expressions
-- dialects: bigquery
-- schema: s(k, a, b, st)
CREATE TABLE t AS SELECT IF(k>0, STRUCT(a AS x), STRUCT(b AS x)).*, (SELECT AS STRUCT a y, b z).*, CAST(STRUCT(a,b) AS STRUCT<m INT64, n INT64>).*, MAX_BY(STRUCT(a AS q), k).* FROM s
--> t.m <- s.a
--> t.x <- s.a s.b s.k
--> t.y <- s.a
--> t.n <- s.b
--> t.q <- s.a:aggregate s.k:order
--> t.z <- s.b

-- case: the members of a struct column are the target's other columns
-- dialects: bigquery
-- schema: s(k, st) t(k, x, y)
CREATE TABLE t AS SELECT k, st.* FROM s
--> t.k <- s.k
--> t.y <- s.st
--> t.x <- s.st

-- case: a semantic view and a query of it
-- dialects: snowflake
CREATE OR REPLACE SEMANTIC VIEW d.sv TABLES (o AS d.orders PRIMARY KEY (id) WITH SYNONYMS ('x') COMMENT = 'y', d.cust PRIMARY KEY (cid)) RELATIONSHIPS (r AS o (ck) REFERENCES cust) FACTS (o.net AS price * (1 - disc)) DIMENSIONS (cust.name AS c_name WITH SYNONYMS = ('n'), o.yr AS YEAR(dt)) METRICS (o.rev AS SUM(o.net) COMMENT = 'z', ratio AS o.rev / 2) COMMENT = 'c';
CREATE TABLE t AS SELECT * FROM SEMANTIC_VIEW(d.sv METRICS o.rev DIMENSIONS cust.name WHERE o.yr = 1)
--> d.sv.name <- d.cust.c_name
--> d.sv <- d.cust.cid:join d.orders.ck:join
--> d.sv.ratio <- d.orders.disc:aggregate d.orders.price:aggregate
--> d.sv.net <- d.orders.disc d.orders.price
--> d.sv.rev <- d.orders.disc:aggregate d.orders.price:aggregate
--> d.sv.yr <- d.orders.dt
--> t.name <- d.sv.name
--> t.rev <- d.sv.rev
--> t <- d.sv.yr:filter

-- case: multiple inserts and MAP
-- dialects: hive
FROM (SELECT a FROM s) x INSERT OVERWRITE TABLE t SELECT x.a INSERT INTO TABLE u PARTITION (d) SELECT x.a, 1;
CREATE TABLE v ROW FORMAT SERDE 'x' STORED AS RCFile AS SELECT a FROM s SORT BY a;
WITH c AS (SELECT a FROM s) FROM c INSERT OVERWRITE TABLE w SELECT a;
FROM s INSERT OVERWRITE TABLE y MAP a USING 'x' AS b;
INSERT INTO TABLE z SELECT e FROM s LATERAL VIEW OUTER explode(a) q AS e;
CREATE MATERIALIZED VIEW m DISABLE REWRITE AS SELECT a FROM s
--> t.a <- s.a
--> u.a <- s.a
--> v.a <- s.a
--> v <- s.a:order
--> w.a <- s.a
--> y.b <- s.a
--> z.e <- s.a
--> m.a <- s.a

-- case: priorities, and several targets of a DELETE
-- dialects: mysql
UPDATE t a, s b SET a.x = b.x WHERE 1;
DELETE a, b FROM u a JOIN v b JOIN s;
REPLACE LOW_PRIORITY INTO w SELECT a FROM s;
INSERT IGNORE INTO x SET a = (SELECT max(a) FROM s);
INSERT DELAYED y SELECT SQL_NO_CACHE a FROM s USE INDEX (i) STRAIGHT_JOIN q;
CREATE ALGORITHM=MERGE SQL SECURITY INVOKER VIEW k AS SELECT a FROM s PARTITION (p0);
RENAME TABLE m TO n, o TO p;
UPDATE LOW_PRIORITY IGNORE z JOIN s USING (k) SET z.a = s.a;
CREATE TABLE e IGNORE AS SELECT a FROM s;
DELETE QUICK FROM f USING f JOIN s
--> t reads s:optional:filtered t:optional:filtered
--> t.x <- s.x
--> u reads s:negated u:negated v:negated
--> v reads s:negated u:negated v:negated
--> w.a <- s.a
--> x.a <- s.a:aggregate
--> y unresolved q s
--> k.a <- s.a
--> n unresolved m
--> p unresolved o
--> z.a <- s.a s.k:outer_join z.k:outer_join
--> e.a <- s.a
--> f reads f:negated s:negated

-- case: short verbs and LOCKING
-- dialects: teradata
INS INTO t SEL a FROM s;
CREATE MULTISET TABLE u, NO FALLBACK AS (SEL a FROM s) WITH DATA PRIMARY INDEX (a);
CREATE TABLE v AS s WITH NO DATA;
REPLACE VIEW w AS LOCKING ROW FOR ACCESS SELECT a FROM s;
UPD x FROM s SET a = s.a;
LOCKING TABLE s FOR ACCESS INSERT INTO y SELECT a FROM s;
DEL FROM z WHERE a IN (SEL a FROM s)
--> t.a <- s.a
--> u.a <- s.a
--> v unresolved s
--> w.a <- s.a
--> x reads s:optional x:optional
--> x.a <- s.a
--> y.a <- s.a
--> z <- s.a:filter z.a:filter

-- case: table options and REMOVE DUPLICATES
-- dialects: redshift
ALTER TABLE t APPEND FROM s;
CREATE TABLE u DISTKEY(a) SORTKEY(a) AS SELECT TOP 1 a FROM s;
CREATE VIEW v AS SELECT a FROM s WITH NO SCHEMA BINDING;
MERGE INTO w USING s ON w.k = s.k REMOVE DUPLICATES;
CREATE TABLE #x AS SELECT a FROM s;
INSERT INTO y (SELECT a FROM #x);
CREATE MATERIALIZED VIEW m BACKUP NO AUTO REFRESH YES AS SELECT APPROXIMATE COUNT(DISTINCT a) n FROM s
--> t unresolved s
--> u.a <- s.a
--> v.a <- s.a
--> w unresolved s
--> w <- s.k:join w.k:join
--> y.a <- s.a
--> m.n <- s.a:aggregate

-- case: ALTER that moves rows, and the target of a materialized view
-- dialects: clickhouse
CREATE TABLE t ENGINE = MergeTree ORDER BY a AS SELECT a FROM s FINAL SETTINGS x=1;
INSERT INTO u SELECT a FROM s ANY LEFT JOIN v USING k LIMIT 1 BY a;
ALTER TABLE w UPDATE a = (SELECT max(a) FROM s) WHERE 1;
ALTER TABLE x ATTACH PARTITION 1 FROM s;
ALTER TABLE y MOVE PARTITION 1 TO TABLE z;
CREATE TABLE k AS SELECT a FROM merge('db','^x');
CREATE MATERIALIZED VIEW m REFRESH EVERY 1 HOUR APPEND TO n AS SELECT a FROM s;
INSERT INTO f VALUES (1);
ALTER TABLE mv MODIFY QUERY SELECT a FROM s;
CREATE MATERIALIZED VIEW m2 ON CLUSTER c TO d.n2 (`a` Map(String, Int8)) DEFINER = x SQL SECURITY DEFINER AS SELECT a FROM s
--> t.a <- s.a
--> u unresolved s v
--> u <- s.k:outer_join v.k:outer_join
--> w reads s:optional w:optional:filtered
--> w.a <- s.a:aggregate
--> x unresolved s
--> z unresolved y
--> n.a <- s.a
--> mv.a <- s.a
--> d.n2.a <- s.a
--> listed what merge reads cannot be seen

-- case: CONVERT with its type first
-- dialects: none
INSERT INTO t SELECT convert(varchar, f) AS l FROM s
--> t.l <- s.f

-- case: a prepared statement, a rule and crosstab
-- dialects: postgres
CREATE TABLE k AS EXECUTE p(1);
CREATE RULE r AS ON INSERT TO s DO ALSO INSERT INTO lg (a) VALUES (NEW.a);
INSERT INTO t SELECT a, x FROM crosstab('select a, b from s') AS ct(a int, x int)
--> lg.a <- s.a
--> t.a <- s.a s.b
--> t.x <- s.a s.b
--> listed what EXECUTE runs cannot be seen
