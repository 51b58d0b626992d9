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

-- case: a procedure without semicolons
-- dialects: tsql
CREATE OR ALTER PROCEDURE dbo.load @since date AS
BEGIN
  SET NOCOUNT ON
  IF OBJECT_ID('tempdb..#w') IS NOT NULL DROP TABLE #w
  SELECT CASE WHEN a > 0 THEN b ELSE 0 END AS x INTO #w FROM s WHERE d > @since
  DECLARE @n int = (SELECT count(*) FROM #w)
  IF @n > 0
  BEGIN
    INSERT INTO t (p) SELECT x FROM #w
  END
  ELSE PRINT 'nothing'
  UPDATE u SET q = (SELECT max(c) FROM v)
END
GO
CREATE VIEW z AS SELECT p FROM t
GO
--> t.p <- s.a s.b
--> t <- s.d:filter
--> u.q <- v.c:aggregate
--> z.p <- t.p

-- case: a table variable
-- dialects: tsql
DECLARE @w TABLE (x int); INSERT INTO @w SELECT a FROM s; INSERT INTO t (p) SELECT x FROM @w
--> t.p <- s.a

-- case: blocks and variables
-- dialects: bigquery
DECLARE since DATE DEFAULT '2020-01-01';
BEGIN
  IF since IS NOT NULL THEN INSERT INTO t (p) SELECT a FROM s WHERE d > since; END IF;
END;
--> t.p <- s.a
--> t <- s.d:filter

-- case: a body in dollar quotes
-- dialects: postgres snowflake
CREATE PROCEDURE load() LANGUAGE sql AS $$
DECLARE n int;
BEGIN
  SELECT count(*) INTO n FROM u;
  INSERT INTO t (p) SELECT a FROM s;
END $$;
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
--> t dark s
--> u.b <- v.b

-- case: nor does a stray quote
INSERT INTO t SELECT a FROM s WHERE a = 'x;
INSERT INTO u SELECT b, 'y' AS c FROM v;
--> t dark s
--> u.b <- v.b

-- case: darkness passes through a temporary table
-- dialects: postgres
CREATE TEMP TABLE w AS SELECT a FROM s WHERE; INSERT INTO t SELECT a FROM w
--> t dark s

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

-- case: an anonymous block
-- dialects: snowflake
EXECUTE IMMEDIATE $$ BEGIN INSERT INTO t SELECT a FROM s; END; $$
--> t.a <- s.a
