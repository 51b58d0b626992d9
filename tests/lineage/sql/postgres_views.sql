CREATE TABLE ships (ship_id int PRIMARY KEY, name text, flag text, tons numeric, tender_of int, specs jsonb, decks int[]);
CREATE TABLE ports (port_id int, name text, country text, depth numeric, "Zone" text, zone text);
CREATE TABLE calls (call_id int, ship_id int, port_id int, arrived timestamptz, sailed timestamptz, fee numeric, note text);
CREATE TYPE box AS (width int, height int);
CREATE TABLE "Cargo Items" (call_id int, "order" int, weight numeric, kind text, size public.box);
CREATE VIEW big_ships AS SELECT ship_id, name AS title FROM ships WHERE tons > 1000;
CREATE TABLE tides (port_id int, height numeric, day date) PARTITION BY RANGE (day);
CREATE TABLE tides_2025 PARTITION OF tides FOR VALUES FROM ('2025-01-01') TO ('2026-01-01') PARTITION BY LIST (port_id);
CREATE TABLE tides_2025_rest PARTITION OF tides_2025 DEFAULT;
CREATE FUNCTION fees_of(ship int) RETURNS TABLE (port int, paid numeric) BEGIN ATOMIC SELECT port_id, fee FROM calls WHERE ship_id = ship; END;
CREATE FUNCTION depth_at(int) RETURNS numeric RETURN (SELECT depth FROM ports WHERE port_id = $1);
CREATE FUNCTION clearance(port int) RETURNS numeric RETURN depth_at(port) + (SELECT min(height) FROM tides_2025 WHERE port_id = port);
CREATE FUNCTION doubled(x numeric) RETURNS numeric RETURN x * 2;

SELECT name, tons * 2 AS doubled FROM ships

SELECT * FROM ports

SELECT s.*, c.fee FROM ships s JOIN calls c ON c.ship_id = s.ship_id

SELECT * FROM calls JOIN ships USING (ship_id)

SELECT ship_id, fee FROM ships FULL JOIN calls USING (ship_id)

SELECT fee, country FROM calls NATURAL JOIN ports

SELECT flag, country FROM ships, calls, ports WHERE ships.ship_id = calls.ship_id AND calls.port_id = ports.port_id

SELECT t.name, m.name AS mother FROM ships t LEFT JOIN ships m ON m.ship_id = t.tender_of

SELECT j.fee FROM (calls JOIN ports USING (port_id)) j WHERE j.depth > 9

SELECT count(*) FROM calls

SELECT port_id, sum(fee), max(sailed - arrived) FROM calls GROUP BY 1 HAVING count(note) > 1

SELECT date_trunc('day', arrived) AS day, count(DISTINCT ship_id) AS n FROM calls GROUP BY day ORDER BY n

SELECT lower(note) AS fee FROM calls ORDER BY fee

SELECT sum(tons) AS total FROM ships GROUP BY GROUPING SETS ((flag), (name, tender_of), ())

SELECT avg(fee) FILTER (WHERE note IS NULL) AS quiet, string_agg(note, ',' ORDER BY arrived) AS notes FROM calls

SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY tons) AS median, mode() WITHIN GROUP (ORDER BY flag) FROM ships

SELECT DISTINCT ON (ship_id) port_id FROM calls ORDER BY ship_id, arrived DESC

SELECT rank() OVER (PARTITION BY port_id ORDER BY fee), lag(note) OVER (ORDER BY sailed) FROM calls

SELECT sum(fee) OVER running AS paid FROM calls WINDOW ship AS (PARTITION BY ship_id), running AS (ship ORDER BY arrived ROWS 3 PRECEDING)

SELECT CASE flag WHEN 'PA' THEN name ELSE tons::text END AS label, nullif(tender_of, 0), ship_id::text FROM ships

SELECT name, (SELECT max(fee) FROM calls WHERE calls.ship_id = ships.ship_id) FROM ships

SELECT name FROM ships WHERE ship_id IN (SELECT ship_id FROM calls WHERE fee > tons)

SELECT name FROM ports p WHERE NOT EXISTS (SELECT note FROM calls WHERE port_id = p.port_id)

SELECT name FROM ships WHERE tons > ALL (SELECT weight FROM "Cargo Items") OR 3 = ANY (decks)

SELECT name FROM ships WHERE (ship_id, tons) IN (SELECT ship_id, fee FROM calls)

SELECT name, ARRAY(SELECT note FROM calls c WHERE c.ship_id = s.ship_id ORDER BY arrived) AS notes FROM ships s

SELECT name FROM ships UNION SELECT country FROM ports ORDER BY name LIMIT 4

(SELECT ship_id FROM ships INTERSECT SELECT ship_id FROM calls) EXCEPT SELECT "order" FROM "Cargo Items"

WITH paid AS (SELECT ship_id, sum(fee) AS fees, max(note) AS idle FROM calls GROUP BY ship_id) SELECT name, fees FROM ships JOIN paid USING (ship_id)

WITH ships AS (SELECT flag AS name FROM ships) SELECT name FROM ships

WITH unused AS (SELECT depth FROM ports) SELECT name FROM ships

WITH RECURSIVE fleet (id, chain) AS (SELECT ship_id, name FROM ships WHERE tender_of IS NULL UNION ALL SELECT ship_id, chain || flag FROM ships JOIN fleet ON id = tender_of) SELECT chain FROM fleet

SELECT name, last.fee FROM ships s LEFT JOIN LATERAL (SELECT fee FROM calls WHERE ship_id = s.ship_id ORDER BY sailed DESC LIMIT 1) last ON true

SELECT name, deck, n FROM ships, unnest(decks) WITH ORDINALITY AS d (deck, n)

SELECT key, value FROM ships CROSS JOIN LATERAL jsonb_each_text(specs)

SELECT r.beam FROM ships, jsonb_to_record(specs) AS r (beam int)

SELECT specs -> 'hull' ->> 'kind' AS hull, decks[tender_of] AS deck FROM ships WHERE specs @> '{}'

SELECT call_id, day FROM calls, generate_series(arrived, sailed, interval '1 day') AS day

SELECT (size).width, "order" FROM "Cargo Items" WHERE kind ILIKE 'a%'

SELECT "Zone", Zone AS plain FROM PORTS

SELECT a, b FROM ships AS s (a, b) WHERE tons > 0

SELECT title FROM big_ships JOIN calls USING (ship_id)

SELECT v.label FROM ships JOIN (VALUES ('PA', 'Panama')) v (code, label) ON code = flag

SELECT pair.x FROM ports, LATERAL (VALUES (name), (country)) pair (x)

SELECT extract(epoch FROM sailed) AS at, arrived AT TIME ZONE note AS local, substring(note FROM port_id FOR 2) AS part FROM calls

SELECT name COLLATE "C" AS name FROM ships WHERE tons BETWEEN 1 AND tender_of AND flag IS DISTINCT FROM 'x'

SELECT name FROM ships LIMIT (SELECT max(port_id) FROM ports)

SELECT ship_id, name, count(fee) FROM ships JOIN calls USING (ship_id) GROUP BY ship_id

SELECT port, paid FROM fees_of(1)

SELECT s.name, f.* FROM ships s, LATERAL fees_of(s.ship_id) f WHERE f.paid > 0

SELECT call_id, depth_at(port_id), doubled(fee) FROM calls

SELECT name FROM ports WHERE clearance(port_id) > 0

SELECT (fees_of(ship_id)).paid FROM ships

SELECT day, height FROM tides_2025

SELECT p.name, t.* FROM ports p JOIN tides_2025_rest t USING (port_id)
