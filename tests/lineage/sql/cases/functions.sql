-- case: arguments flow through a table function
-- dialects: postgres
CREATE FUNCTION f(d date, k int default 1) RETURNS TABLE (x int, y text) LANGUAGE sql AS $$ SELECT a, b || k FROM s WHERE c > d $$;
CREATE VIEW v AS SELECT f.x, y FROM u, LATERAL f(u.d, u.n) f
--> v <- s.c:filter u.d:filter
--> v.x <- s.a
--> v.y <- s.b u.n

-- case: a parameter by its number
-- dialects: postgres
CREATE FUNCTION p.f(int) RETURNS SETOF s AS 'SELECT a, b FROM s WHERE a = $1' LANGUAGE sql;
CREATE VIEW v AS SELECT * FROM p.f(1)
--> v <- s.a:filter
--> v.a <- s.a
--> v.b <- s.b

-- case: every RETURN QUERY counts
-- dialects: postgres
CREATE FUNCTION f(n int) RETURNS TABLE(x int) AS $$ BEGIN IF n > 0 THEN RETURN QUERY SELECT a FROM s;
ELSE RETURN QUERY SELECT b FROM u;
END IF;
END $$ LANGUAGE plpgsql;
CREATE VIEW v AS SELECT x FROM f(1)
--> v.x <- s.a u.b

-- case: a scalar function that reads a table
-- dialects: postgres
CREATE FUNCTION rate(c text) RETURNS numeric AS $$ DECLARE r numeric;
BEGIN SELECT v INTO r FROM rates WHERE code = c;
RETURN r;
END $$ LANGUAGE plpgsql;
CREATE VIEW v AS SELECT a * rate(b) AS x FROM s
--> v.x <- rates.code:filter rates.v s.a s.b s.b:filter

-- case: bodies in standard SQL
-- dialects: postgres
CREATE FUNCTION f() RETURNS TABLE(x int) LANGUAGE sql BEGIN ATOMIC SELECT a FROM s;
END;
CREATE FUNCTION g(i int) RETURNS int RETURN (SELECT max(b) FROM u);
CREATE VIEW v AS SELECT x, g(1) y, (f()).x z FROM f()
--> v.x <- s.a
--> v.z <- s.a
--> v.y <- u.b:aggregate

-- case: rows that a function loops over
-- dialects: postgres
CREATE FUNCTION f(OUT x int, OUT y int) RETURNS SETOF record AS $$ DECLARE r record;
BEGIN FOR r IN SELECT a, b FROM s LOOP x := r.a;
RETURN NEXT;
END LOOP;
END $$ LANGUAGE plpgsql;
CREATE VIEW v AS SELECT x FROM f()
--> v unresolved s

-- case: an unknown function is listed, and a built-in one is not
-- dialects: postgres
CREATE VIEW v AS SELECT x, my.g(a) y FROM s, mystery(1) m(x), generate_series(1,2), jsonb_each(s.j), pg_get_keywords()
--> v.y <- s.a
--> listed what mystery reads cannot be seen
--> listed the function my.g is not known

-- case: inline table functions
-- dialects: tsql
CREATE FUNCTION dbo.f (@id int) RETURNS TABLE WITH SCHEMABINDING AS RETURN (SELECT a, @id AS k FROM dbo.s WHERE id = @id)
GO
CREATE FUNCTION dbo.g () RETURNS TABLE AS RETURN SELECT z FROM w
GO
CREATE VIEW v AS SELECT f.a, f.k, g.z FROM u CROSS APPLY dbo.f(u.id) f, dbo.g() g
--> v.a <- dbo.s.a
--> v <- dbo.s.id:filter u.id:filter
--> v.k <- u.id
--> v.z <- w.z

-- case: a table variable as the result, and a scalar function
-- dialects: tsql
CREATE FUNCTION dbo.f (@id int) RETURNS @r TABLE (x int PRIMARY KEY, y int) AS BEGIN INSERT INTO @r (y, x) SELECT a, b FROM s;
RETURN;
END
GO
CREATE FUNCTION dbo.price(@id AS int) RETURNS money WITH EXECUTE AS OWNER AS BEGIN DECLARE @p money;
SELECT @p = price FROM items WHERE id = @id;
SET @p = @p * (SELECT r FROM rates) RETURN @p END
GO
SELECT x, y, dbo.price(x) p INTO t FROM dbo.f(1)
--> t.p <- items.id:filter items.price rates.r s.b s.b:filter
--> t.x <- s.b
--> t.y <- s.a

-- case: a table function, and temporary ones
-- dialects: bigquery
CREATE OR REPLACE TABLE FUNCTION ds.f(y INT64) RETURNS TABLE<a INT64> AS SELECT a FROM ds.s WHERE yr = y;
CREATE TEMP FUNCTION r(x STRING) AS ((SELECT v FROM ds.rates WHERE c = x));
CREATE TEMP FUNCTION j(x STRING) RETURNS STRING LANGUAGE js AS r"""return x;""";
CREATE VIEW ds.v AS SELECT a, r(a) b, j(a) c, SAFE.LOG(a) d, NET.HOST(a) e FROM `p.ds.f`(1)
--> ds.v.b <- ds.rates.c:filter ds.rates.v ds.s.a ds.s.a:filter
--> ds.v <- ds.s.yr:filter
--> ds.v.d <- ds.s.a
--> ds.v.a <- ds.s.a
--> ds.v.e <- ds.s.a
--> ds.v.c <- ds.s.a

-- case: macros, and files in place of tables
-- dialects: duckdb
CREATE MACRO m(n, k := 1) AS TABLE SELECT a + n AS x FROM s;
CREATE MACRO r(c) AS (SELECT v FROM rates WHERE code = c);
CREATE MACRO pl(a) AS a+1;
CREATE VIEW v AS SELECT x, r(x) y, pl(x) z FROM m(1);
CREATE TABLE a AS SELECT i FROM read_parquet('s3://b/k/day=1/*.parquet');
CREATE TABLE b AS FROM 'data/x.csv';
COPY a TO 'out.parquet' (FORMAT parquet);
CREATE TABLE c AS SELECT i FROM query_table('a'), range(3);
CREATE TABLE d AS SELECT unnest({'p': i, 'q': 1}) FROM a
--> v.y <- rates.code:filter rates.v s.a s.a:filter
--> v.x <- s.a
--> v.z <- s.a
--> a.i <- s3://b/k.i
--> b partial file://data/x.csv
--> file://out.parquet.i <- a.i
--> c.i <- a.i
--> d.p <- a.i

-- case: quoted bodies, and the result of an earlier query
-- dialects: snowflake
CREATE FUNCTION f(i int) RETURNS TABLE (x int) AS $$ SELECT a FROM s WHERE k = i $$;
CREATE FUNCTION g() RETURNS int AS 'select max(b) from u';
CREATE VIEW v AS SELECT x, g() y FROM TABLE(f(1));
CREATE TABLE z AS SELECT * FROM TABLE(RESULT_SCAN(LAST_QUERY_ID()))
--> v <- s.k:filter
--> v.x <- s.a
--> v.y <- u.b:aggregate
--> listed what RESULT_SCAN reads cannot be seen

-- case: a function, a trigger and files
-- dialects: mysql
CREATE FUNCTION r(c char(3)) RETURNS decimal(9,2) DETERMINISTIC BEGIN DECLARE x decimal;
SELECT v INTO x FROM rates WHERE code = c;
RETURN x;
END;
CREATE VIEW v AS SELECT r(b) y FROM s;
LOAD DATA INFILE '/d/t.csv' INTO TABLE t FIELDS TERMINATED BY ',';
SELECT a INTO OUTFILE '/o/a.csv' FIELDS TERMINATED BY ',' FROM s;
CREATE TRIGGER g AFTER INSERT ON s FOR EACH ROW INSERT INTO log (a) VALUES (NEW.a);
INSERT INTO k SELECT z FROM s
--> v.y <- rates.code:filter rates.v s.b s.b:filter
--> t partial file:///d/t.csv
--> file:///o/a.csv.a <- s.a
--> log.a <- s.a
--> k.z <- s.z

-- case: a function that looks in a dictionary
-- dialects: clickhouse
CREATE FUNCTION nm AS (x) -> dictGet('r.d', 'title', x);
CREATE VIEW v AS SELECT nm(p) a FROM s
--> v.a <- r.d.title s.p

-- case: a function, a trigger and calls without CALL
-- dialects: oracle
CREATE OR REPLACE FUNCTION r(c IN varchar2) RETURN number IS x number;
BEGIN SELECT v INTO x FROM rates WHERE code = c;
RETURN x;
END;
/
CREATE TRIGGER g AFTER INSERT ON s FOR EACH ROW BEGIN INSERT INTO log (a) VALUES (:NEW.a);
END;
/
CREATE VIEW v AS SELECT r(b) y FROM s, TABLE(pkg.rows(1));
BEGIN pkg.load(1); dbms_output.put_line('x');
END;
--> log.a <- s.a
--> v.y <- rates.code:filter rates.v s.b s.b:filter
--> listed what pkg.rows reads cannot be seen
--> listed what pkg.load runs cannot be seen
