-- case: a trigger ties its function to a table
-- dialects: postgres
CREATE FUNCTION au() RETURNS trigger AS $$ BEGIN INSERT INTO log (e) VALUES (NEW.email);
NEW.at := now();
RETURN NEW;
END $$ LANGUAGE plpgsql;
CREATE TRIGGER t AFTER INSERT OR UPDATE ON people FOR EACH ROW WHEN (new.a is null) EXECUTE FUNCTION au()
--> log.e <- people.email

-- case: constant SQL in a string, and a procedure defined later
-- dialects: postgres
DO $$ BEGIN EXECUTE 'INSERT INTO t SELECT a FROM s';
EXECUTE 'GRANT SELECT ON ' || x || ' TO y';
CALL p();
PERFORM pg_sleep(1);
END $$;
CREATE PROCEDURE p() LANGUAGE sql AS $$ INSERT INTO u SELECT b FROM s $$
--> t.a <- s.a
--> u.b <- s.b

-- case: a table as an argument, and the rows that a procedure returns
-- dialects: tsql
CREATE PROC etl.p @rows dbo.RowList READONLY, @n int = 1 OUTPUT WITH EXECUTE AS OWNER, RECOMPILE AS SET NOCOUNT ON;
INSERT t (a) SELECT a FROM @rows;
SELECT b FROM u;
GO
DECLARE @m dbo.RowList;
INSERT @m (a) SELECT z FROM s;
EXEC etl.p @rows = @m;
INSERT INTO w (c) EXEC etl.p @m;
EXECUTE AS USER = 'x';
REVERT;
EXEC sys.sp_addextendedproperty @name=N'x';
EXEC other.p
--> t.a <- s.z
--> w.c <- u.b
--> listed what other.p runs cannot be seen

-- case: SQL in a variable
-- dialects: tsql
DECLARE @sql nvarchar(max);
SET @sql = N'ALTER TABLE ' + QUOTENAME(@t) + N' SET (SYSTEM_VERSIONING = OFF);';
EXECUTE (@sql);
SET @sql = N'INSERT t SELECT a FROM s';
EXEC sp_executesql @sql;
SET @sql = 'INSERT u SELECT a FROM ' + @t;
EXEC (@sql)
--> t.a <- s.a
--> listed what EXEC runs cannot be seen

-- case: options of a procedure, and its own SELECT
-- dialects: tsql
CREATE PROCEDURE p WITH NATIVE_COMPILATION, SCHEMABINDING, EXECUTE AS OWNER AS BEGIN ATOMIC WITH (TRANSACTION ISOLATION LEVEL = SNAPSHOT, LANGUAGE = N'English') BEGIN TRY BEGIN TRAN;
INSERT t (a) SELECT a FROM s;
COMMIT;
END TRY BEGIN CATCH THROW 5, 'x', 1;
END CATCH;
SELECT b FROM u;
END;
GO
INSERT w SELECT a FROM s
--> t.a <- s.a
--> w.a <- s.a

-- case: values pass through variables and cursors
-- dialects: tsql
DECLARE c CURSOR LOCAL FOR SELECT a, b FROM s;
OPEN c;
FETCH NEXT FROM c INTO @a, @b;
DECLARE @m int = (SELECT max(x) FROM u);
SELECT TOP 1 @z = z FROM v;
SET @y = @z + 1;
INSERT t (p,q,r) VALUES (@b, @m, @y)
--> t.p <- s.b
--> t.q <- u.x:aggregate
--> t.r <- v.z

-- case: values pass through the variables of a block
-- dialects: postgres
DO $$ DECLARE e text; n int := (SELECT max(x) FROM u); c CURSOR FOR SELECT z FROM v; w int;
BEGIN SELECT email INTO STRICT e FROM s;
FETCH c INTO w; e := lower(e);
INSERT INTO t (p,q,r) VALUES (e, n, w);
END $$
--> t.p <- s.email
--> t.q <- u.x:aggregate
--> t.r <- v.z

-- case: variables with a colon
-- dialects: snowflake
DECLARE e varchar;
BEGIN SELECT email INTO :e FROM s;
LET n := (SELECT max(x) FROM u);
INSERT INTO t (p,q) VALUES (:e, :n);
END
--> t.p <- s.email
--> t.q <- u.x:aggregate

-- case: the default of a variable
-- dialects: bigquery
DECLARE m INT64 DEFAULT (SELECT max(x) FROM u);
INSERT t (p) SELECT a + m FROM s
--> t.p <- s.a u.x:aggregate

-- case: the alias of an UPDATE is no table, and OUTPUT fills one
-- dialects: tsql
CREATE PROC p AS SELECT b FROM u;
GO
INSERT INTO w (c) EXEC p;
UPDATE o SET o.a = s.a FROM (t AS o JOIN s ON o.k = s.k);
UPDATE TOP (10) y SET a = s.a OUTPUT inserted.a INTO log (x) FROM v y JOIN s ON 1=1;
UPDATE z SET a = s.a !!! FROM q z JOIN s ON 1=1;
UPDATE d SET a = s.a FROM (SELECT a, k FROM r) d JOIN s ON 1=1
--> w.c <- u.b
--> t.a <- s.a s.k:outer_join t.k:outer_join
--> v reads s:optional:filtered v:optional:filtered
--> v.a <- s.a
--> log.x <- v.a
--> q unresolved q s
--> r unresolved r s
--> r.a <- s.a
