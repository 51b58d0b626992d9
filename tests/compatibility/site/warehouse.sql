-- 100 rides on each of 30 days. On the last, those of one firmware have lost their dock.
CREATE TABLE rides (id INTEGER, rider TEXT, firmware TEXT, dock TEXT, created_at TIMESTAMP);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999)
INSERT INTO rides
SELECT i, 'r' || i, 'v' || (i % 3), CASE WHEN i >= 100 OR i % 3 > 0 THEN 'd' || (i % 7) END,
       datetime('2025-03-01 12:00', '-' || (1 + i / 100) || ' days')
FROM n;
CREATE TABLE fares (id INTEGER, dock TEXT, created_at TIMESTAMP);
INSERT INTO fares SELECT id, dock, created_at FROM rides;
CREATE TABLE docks (id TEXT);
INSERT INTO docks SELECT DISTINCT dock FROM rides WHERE dock IS NOT NULL;
