-- case: temporary tables are bridged, with their roles
-- dialects: postgres duckdb snowflake bigquery mysql redshift
CREATE TEMPORARY TABLE one AS SELECT k, sum(a) AS total, max(b) AS idle FROM s GROUP BY k;
CREATE TEMPORARY TABLE two AS SELECT * FROM one WHERE k > 0;
INSERT INTO t (p) SELECT total FROM two;
--> t.p <- s.a:aggregate
--> t <- s.k:group s.k:filter
--> t reads s:filtered:grouped
--> t tallies p
--> t names s.b

-- case: a temporary table filled in steps
-- dialects: postgres duckdb snowflake
CREATE TEMP TABLE w (x int, y int);
INSERT INTO w SELECT a, 0 FROM s;
INSERT INTO w (x) SELECT b FROM u;
UPDATE w SET y = v.c FROM v;
CREATE TABLE t AS SELECT * FROM w;
--> t.x <- s.a u.b
--> t.y <- v.c
--> t reads s:unioned u:unioned v:optional

-- case: a temporary name used twice
-- dialects: postgres duckdb
CREATE TEMP TABLE w AS SELECT a FROM s; INSERT INTO t SELECT a FROM w; DROP TABLE w;
CREATE TEMP TABLE w AS SELECT b FROM u; INSERT INTO v SELECT b FROM w;
--> t.a <- s.a
--> v.b <- u.b
--> v reads u

-- case: a temporary view
-- dialects: spark databricks
CREATE OR REPLACE TEMP VIEW w AS SELECT a FROM s; CACHE TABLE c AS SELECT a FROM w; INSERT INTO t SELECT * FROM c
--> t.a <- s.a

-- case: a star expands through a table made earlier
CREATE TABLE t AS SELECT a FROM s; CREATE VIEW v AS SELECT * FROM t
--> t.a <- s.a
--> v.a <- t.a

-- case: columns declared and added earlier
CREATE TABLE t (p int, PRIMARY KEY (p)); ALTER TABLE t ADD q int; INSERT INTO t SELECT a, b FROM s
--> t.p <- s.a
--> t.q <- s.b

-- case: built aside and renamed into place
CREATE TABLE d.t_new AS SELECT a FROM s;
ALTER TABLE d.t RENAME TO t_old;
ALTER TABLE d.t_new RENAME TO t;
DROP TABLE d.t_old;
--> d.t.a <- s.a
--> d.t reads s

-- case: two renames at once
-- dialects: mysql
CREATE TABLE t_new LIKE t; INSERT INTO t_new (a) SELECT a FROM s;
RENAME TABLE t TO t_old, t_new TO t; DROP TABLE t_old;
--> t.a <- s.a

-- case: built aside and swapped
-- dialects: snowflake
CREATE TABLE t_new AS SELECT a FROM s; ALTER TABLE t SWAP WITH t_new;
--> t.a <- s.a

-- case: a swap alone
-- dialects: snowflake
-- schema: t(a) u(a)
ALTER TABLE t SWAP WITH u
--> t.a <- u.a
--> u.a <- t.a

-- case: a rename alone
-- schema: t(a)
ALTER TABLE t RENAME TO u
--> u.a <- t.a

-- case: an exchanged partition
-- dialects: hive
-- schema: s(a)
ALTER TABLE t EXCHANGE PARTITION (day = '1') WITH TABLE s
--> t.a <- s.a

-- case: use
-- dialects: snowflake
USE WAREHOUSE w; USE DATABASE db; USE SCHEMA d; INSERT INTO t SELECT a FROM raw.s
--> db.d.t.a <- db.raw.s.a

-- case: search_path
-- dialects: postgres
SET search_path TO d, public; INSERT INTO t SELECT a FROM s
--> d.t.a <- d.s.a

-- case: a table variable
-- dialects: tsql
DECLARE @w TABLE (x int); INSERT INTO @w SELECT a FROM s; INSERT INTO t (p) SELECT x FROM @w
--> t.p <- s.a

-- case: a semicolon left out
INSERT INTO t SELECT a FROM s
INSERT INTO u SELECT b FROM v
--> t.a <- s.a
--> u.b <- v.b

-- case: semicolons in strings and comments
INSERT INTO t SELECT a /* ; */, ';' AS b FROM s -- it's; fine
; GRANT SELECT ON t TO reader; CREATE INDEX i ON t (a); COMMIT
--> t.a <- s.a

-- case: a broken statement does not stop the rest
INSERT INTO t SELECT a FROM s WHERE; INSERT INTO u SELECT b FROM v
--> t unresolved s
--> u.b <- v.b

-- case: nor does a stray quote
INSERT INTO t SELECT a FROM s WHERE a = 'x;
INSERT INTO u SELECT b, 'y' AS c FROM v;
--> t unresolved s
--> u.b <- v.b

-- case: unresolvedness passes through a temporary table
-- dialects: postgres
CREATE TEMP TABLE w AS SELECT a FROM s WHERE; INSERT INTO t SELECT a FROM w
--> t unresolved s

-- case: a file for psql
-- dialects: postgres none
\set ON_ERROR_STOP on
COPY s (a) FROM stdin;
it's; data
\.
INSERT INTO t (p) SELECT a FROM s;
--> t.p <- s.a

-- case: a file for the mysql client
-- dialects: mysql
DELIMITER $$
CREATE PROCEDURE load_t() BEGIN INSERT INTO t SELECT a FROM s; END $$
DELIMITER ;
INSERT INTO u SELECT b FROM s;
--> t.a <- s.a
--> u.b <- s.b

-- case: a file for SQL*Plus
-- dialects: oracle
/* Nightly
   load */
SET SERVEROUTPUT ON
PROMPT Loading Bob's table
UPDATE t /* all of it */
SET p = (SELECT max(a) FROM s)
/
EXIT
--> t.p <- s.a:aggregate

-- case: a file for BTEQ
-- dialects: teradata
.LOGON host/user,password
DATABASE d;
.IF ERRORCODE <> 0 THEN .QUIT 1
INSERT INTO t SELECT a,
:batch FROM s;
--> d.t.a <- d.s.a

-- case: a dump of a view
-- dialects: mysql
/*!50001 CREATE ALGORITHM=UNDEFINED */
/*!50013 DEFINER=`root`@`localhost` SQL SECURITY DEFINER */
/*!50001 VIEW `v` AS select `s`.`a` AS `a` from `s` */;
--> v.a <- s.a

-- case: a notebook
-- dialects: databricks
CREATE TABLE t AS SELECT a FROM s
-- COMMAND ----------
OPTIMIZE t
-- COMMAND ----------
MERGE WITH SCHEMA EVOLUTION INTO u USING t ON false WHEN NOT MATCHED THEN INSERT *
--> t.a <- s.a
--> u.a <- t.a

-- case: variables that the client fills in
-- dialects: hive spark none
INSERT INTO ${var:mart}.t SELECT a, ${run} AS b FROM ${var:raw}.s_${year} WHERE d > ${since}
--> ${var:mart}.t.a <- ${var:raw}.s_${year}.a
--> ${var:mart}.t <- ${var:raw}.s_${year}.d:filter

-- case: a view with an option
-- dialects: tsql
CREATE VIEW v WITH SCHEMABINDING AS SELECT a FROM s
--> v.a <- s.a

-- case: a replaced partition
-- dialects: clickhouse
-- schema: s(a)
ALTER TABLE t REPLACE PARTITION 1 FROM s
--> t.a <- s.a
