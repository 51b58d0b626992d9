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

-- case: an anonymous block
-- dialects: snowflake
EXECUTE IMMEDIATE $$ BEGIN INSERT INTO t SELECT a FROM s; END; $$
--> t.a <- s.a

-- case: parameters and variables are no columns, but only within their routine
-- dialects: postgres redshift
CREATE PROCEDURE load(since date, INOUT state text) AS $$
DECLARE batch int; n int := 0;
BEGIN
  state := 'running';
  INSERT INTO t (p, q, r) SELECT a, batch, n FROM s WHERE d > since;
  n = 1;
END $$ LANGUAGE plpgsql;
INSERT INTO u SELECT batch, since FROM s;
--> t.p <- s.a
--> t <- s.d:filter
--> u.batch <- s.batch
--> u.since <- s.since

-- case: a body without quotes
-- dialects: mysql
CREATE DEFINER = `root`@`%` PROCEDURE load_t(IN since date)
main: BEGIN
  DECLARE m, n int;
  SELECT count(*) INTO n FROM v;
  WHILE n > 0 DO INSERT INTO t (p, q) SELECT a, n FROM s WHERE d > since; END WHILE;
END main;
SELECT max(c) INTO @most FROM v;
INSERT INTO u SELECT n, since FROM s;
--> t.p <- s.a
--> t <- s.d:filter
--> u.n <- s.n
--> u.since <- s.since

-- case: a body in single quotes
-- dialects: snowflake
CREATE PROCEDURE load(d date) RETURNS varchar LANGUAGE SQL EXECUTE AS OWNER
AS 'BEGIN INSERT INTO t (p) SELECT a FROM s WHERE b = ''it''''s;'' AND d > :d; RETURN ''''; END';
--> t.p <- s.a
--> t <- s.b:filter s.d:filter

-- case: declarations before the block
-- dialects: snowflake
CREATE PROCEDURE load() RETURNS int EXECUTE AS CALLER AS
DECLARE note varchar; n int DEFAULT 0;
BEGIN INSERT INTO t SELECT a FROM s; n := SQLROWCOUNT; RETURN n; END;
--> t.a <- s.a

-- case: a package
-- dialects: oracle
CREATE OR REPLACE PACKAGE BODY loads AS
  total number;
  PROCEDURE one(since IN date) IS
    n number;
    CURSOR c IS SELECT c FROM v;
  BEGIN
    SELECT count(*) INTO total FROM v;
    INSERT INTO t (p, q) SELECT a, n FROM s WHERE d > since;
  END one;
  PROCEDURE two IS BEGIN INSERT INTO u SELECT n FROM s; END two;
END loads;
--> t.p <- s.a
--> t <- s.d:filter
--> u.n <- s.n

-- case: a function counts for the rows that it copies
-- dialects: postgres
CREATE FUNCTION load() RETURNS int SET search_path = x AS $body$
  TRUNCATE t; INSERT INTO t (p) SELECT a FROM s RETURNING * INTO STRICT one;
  SELECT count(*) FROM u; DELETE FROM u WHERE k = one.k;
$body$ LANGUAGE plpgsql;
CREATE FUNCTION audit() RETURNS trigger AS $$ BEGIN INSERT INTO v VALUES (new.a); END $$;
--> t.p <- s.a

-- case: the script's variables outlast a function
-- dialects: bigquery
DECLARE since DATE;
CREATE TEMP FUNCTION twice(a INT64) AS (a * 2);
SELECT twice(a) AS x FROM s WHERE d > since;
ASSERT since IS NOT NULL;
--> out.x <- s.a
--> out <- s.d:filter

-- case: rows that pass through a loop
-- dialects: postgres oracle
BEGIN
  FOR r IN (SELECT a FROM s) LOOP INSERT INTO t (p, q) SELECT r.a, u.b FROM u; END LOOP;
END;
--> t.q <- u.b
--> t unresolved u

-- case: a cursor is no table
-- dialects: tsql
DECLARE c CURSOR FOR SELECT a FROM s
OPEN c
INSERT INTO t (p) SELECT b FROM u
FETCH NEXT FROM c INTO @a
DEALLOCATE c
UPDATE STATISTICS t
--> t.p <- u.b

-- case: a scheduled statement
-- dialects: mysql
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO INSERT INTO t SELECT a FROM s
--> t.a <- s.a
