-- case: partitions are their table
-- dialects: postgres
CREATE TABLE c25 PARTITION OF c FOR VALUES FROM (1) TO (2);
ALTER TABLE ONLY c ATTACH PARTITION c26 DEFAULT;
INSERT INTO c26 SELECT a FROM s;
CREATE VIEW v AS SELECT c25.a FROM c25
--> c.a <- s.a
--> v.a <- c.a

-- case: wildcards and decorators
-- dialects: bigquery
-- schema: p.w.e_20250101(a) p.w.e_20250102(a, b)
CREATE TABLE m.t AS SELECT * FROM `p.w.e_2025*`;
INSERT INTO `m.u$20250101` (a) SELECT a FROM `p.w.s@-3600000`;
CREATE TABLE m.x AS SELECT a, _CHANGE_TYPE c FROM APPENDS(TABLE w.s, NULL, NULL)
--> m.t.a <- p.w.e_20250101.a p.w.e_20250102.a
--> m.t.b <- p.w.e_20250102.b
--> m.u.a <- p.w.s.a
--> m.x.a <- w.s.a

-- case: COPY, foreign tables and dblink
-- dialects: postgres
COPY t (a,b) FROM '/data/in/t.csv' WITH (FORMAT csv);
COPY (SELECT e FROM p) TO '/out/p.csv';
COPY q (a) TO '/out/q.csv' CSV;
COPY r TO STDOUT;
\copy z from 'z.csv' csv header
CREATE FOREIGN TABLE ft (a int) SERVER crm OPTIONS (schema_name 'public', table_name 'x');
CREATE VIEW v AS SELECT * FROM dblink('host=h password=sec dbname=crm', 'select a from y') AS t(k int)
--> t partial file:///data/in/t.csv
--> file:///out/p.csv.e <- p.e
--> file:///out/q.csv.a <- q.a
--> z partial file://z.csv
--> ft.a <- external://crm/public.x.a
--> v.k <- external://crm/y.a
--> listed the columns of r are not known, so * cannot be expanded

-- case: a trigger, files, a synonym and a linked server
-- dialects: tsql
CREATE TRIGGER tr ON dbo.s AFTER INSERT, UPDATE AS BEGIN SET NOCOUNT ON;
INSERT INTO log (a) SELECT i.a FROM inserted i;
END
GO
BULK INSERT dbo.t FROM '/in/t.csv' WITH (FIRSTROW = 2);
CREATE SYNONYM dbo.y FOR other.dbo.x;
INSERT u SELECT a FROM dbo.y;
INSERT w SELECT r.a FROM OPENROWSET(BULK 'https://a.blob/x/*.parquet', FORMAT='PARQUET') WITH (a int) AS r;
INSERT z SELECT a FROM srv.db.dbo.q
--> log.a <- dbo.s.a
--> dbo.t partial file:///in/t.csv
--> u.a <- other.dbo.x.a
--> w.a <- https://a.blob/x.a
--> z.a <- external://srv/db.dbo.q.a

-- case: exports, loads and external queries
-- dialects: bigquery
EXPORT DATA OPTIONS(uri='gs://b/out/*.csv', format='CSV') AS SELECT e FROM d.p;
LOAD DATA OVERWRITE d.t FROM FILES (format='CSV', uris=['gs://b/in/dt=1/*.csv']);
CREATE EXTERNAL TABLE d.x OPTIONS (format='CSV', uris=['gs://b/x/*']);
CREATE VIEW d.v AS SELECT id FROM EXTERNAL_QUERY("us.crm", '''SELECT id FROM public.c''')
--> gs://b/out.e <- d.p.e
--> d.t partial gs://b/in
--> d.x partial gs://b/x
--> d.v.id <- external://us.crm/public.c.id

-- case: stages, pipes and tasks
-- dialects: snowflake
CREATE STAGE raw.ext URL='s3://b/landing/' CREDENTIALS=(AWS_KEY_ID='x');
CREATE PIPE p AUTO_INGEST=TRUE AS COPY INTO t FROM @raw.ext/calls/2025/01/ FILE_FORMAT=(TYPE=CSV);
COPY INTO 's3://b/out/' FROM t;
COPY INTO u FROM @%u;
CREATE EXTERNAL TABLE x (a int AS (value:a::int)) WITH LOCATION=@raw.ext/x FILE_FORMAT=(TYPE=PARQUET);
CREATE TASK k WAREHOUSE=w SCHEDULE='1 minute' WHEN SYSTEM$STREAM_HAS_DATA('s') AS INSERT INTO y SELECT a FROM s;
CREATE TASK k2 AFTER k AS CALL nope()
--> t partial s3://b/landing/calls
--> s3://b/out unresolved t
--> u partial stage://%u
--> x.a <- s3://b/landing/x.a
--> y.a <- s.a
--> listed what nope runs cannot be seen

-- case: UNLOAD and COPY
-- dialects: redshift
UNLOAD ('select e from p where x = ''a''') TO 's3://b/u/p_' IAM_ROLE 'arn';
COPY t FROM 's3://b/t' IAM_ROLE 'arn' CSV;
CREATE EXTERNAL TABLE sp.x (a int) STORED AS PARQUET LOCATION 's3://b/x/'
--> s3://b/u/p_ <- p.x:filter
--> s3://b/u/p_.e <- p.e
--> t partial s3://b/t
--> sp.x.a <- s3://b/x.a

-- case: UNLOAD of a bare query
-- dialects: athena
UNLOAD (SELECT a FROM s) TO 's3://b/o/' WITH (format='JSON')
--> s3://b/o.a <- s.a

-- case: paths and directories
-- dialects: hive
LOAD DATA LOCAL INPATH '/d/x' OVERWRITE INTO TABLE t PARTITION (d=1);
INSERT OVERWRITE LOCAL DIRECTORY '/o/y' ROW FORMAT DELIMITED SELECT a FROM s;
CREATE TABLE u AS SELECT x FROM s LATERAL VIEW myudtf(a) q AS x
--> t partial file:///d/x
--> file:///o/y.a <- s.a
--> u.x <- s.a

-- case: volumes, change feeds and a table function
-- dialects: databricks
CREATE FUNCTION f(i INT) RETURNS TABLE (x INT) READS SQL DATA RETURN SELECT a FROM s WHERE k = f.i;
CREATE VIEW v AS SELECT x FROM f(1);
COPY INTO t FROM 's3://b/t' FILEFORMAT = CSV;
COPY INTO u FROM (SELECT a FROM '/v/u') FILEFORMAT = CSV;
CREATE TABLE w AS SELECT a FROM delta.`/m/w`;
CREATE OR REFRESH STREAMING TABLE y AS SELECT a FROM STREAM read_files('/v/y');
CREATE TABLE z AS SELECT a, from_json(j, 'p INT, q INT').* FROM table_changes('s', 1)
--> v <- s.k:filter
--> v.x <- s.a
--> t partial s3://b/t
--> u.a <- file:///v/u.a
--> w.a <- file:///m/w.a
--> y.a <- file:///v/y.a
--> z.a <- s.a
--> z.q <- s.j
--> z.p <- s.j

-- case: dictionaries, engines and other servers
-- dialects: clickhouse
CREATE DICTIONARY r.d (code String, title String) PRIMARY KEY code SOURCE(CLICKHOUSE(DB 'raw' TABLE 'ports')) LAYOUT(FLAT()) LIFETIME(1);
CREATE FUNCTION nm AS (x) -> dictGet('r.d', 'title', x);
CREATE VIEW v AS SELECT nm(p) a, joinGet('j.t', 'v', p) b FROM s WHERE p IN db.allowed AND dictHas(r.e, p);
CREATE TABLE dd AS db.l ENGINE = Distributed(c, db, l, rand());
CREATE MATERIALIZED VIEW m TO db.t (`a` Int8) AS SELECT x AS a FROM remote('h:9000', db.q);
INSERT INTO FUNCTION s3('https://b/x.csv', 'k', 'sec') SELECT a FROM pv(x = 1);
INSERT INTO w SELECT a FROM postgresql('h:5432', 'db', 't', 'u', 'pw')
--> r.d.title <- raw.ports.title
--> r.d.code <- raw.ports.code
--> v reads db.allowed:filtered j.t:optional r.d:optional r.e:filtered s:filtered
--> v unresolved db.allowed
--> v.b <- j.t.v s.p
--> v.a <- r.d.title s.p
--> v <- s.p:filter
--> dd unresolved db.l
--> db.t.a <- external://h:9000/db.q.x
--> https://b/x.csv.a <- pv.a
--> w.a <- postgres://h:5432/db.public.t.a

-- case: a query that a connector runs
-- dialects: trino
CREATE TABLE t AS SELECT a FROM TABLE(pg.system.query(query => 'SELECT a FROM public.s'));
CREATE TABLE u AS SELECT a FROM TABLE(exclude_columns(input => TABLE(s), columns => DESCRIPTOR(b)))
--> t.a <- external://pg/public.s.a
--> u unresolved s
--> listed what exclude_columns reads cannot be seen
