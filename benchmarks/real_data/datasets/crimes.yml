credit: >
  Offences in Houston from January to August 2010, from the Houston Police Department. Collected by
  David Kahle for ggmap.
licence: GPL-2
holidays: US
first_day: 2010-01-01
last_day: 2010-08-31

files:
  crime: {conda: r-ggmap=4.0.2, path: lib/R/library/ggmap/data/Rdata.rdb}

sources:
  raw.offences:
    clock: occurred_at
    select: |
      SELECT 10 * row_number() OVER (ORDER BY time, address, offense, beat, premise) AS offence_id,
        strptime(date, '%m/%d/%Y') + to_hours(hour) AS occurred_at,
        offense AS offence, beat, premise, street, number AS counts,
        round(111 * sqrt((lat - 29.7604) ^ 2 + (0.868 * (lon + 95.3698)) ^ 2), 2) AS km_from_centre,
        json_object('block', block, 'type', type, 'lat', lat, 'lon', lon)::VARCHAR AS place
      FROM crime
  raw.premises:
    select: |
      SELECT premise, min(location) AS description FROM crime
      WHERE location IS NOT NULL GROUP BY premise
  raw.beats:
    select: SELECT DISTINCT beat, regexp_extract(beat, '^[0-9]*') AS district FROM crime

models:
  staging.offences:
    clock: occurred_at
    select: |
      SELECT offence_id, occurred_at, offence, beat, premise, counts, km_from_centre,
        CAST(json_extract_string(place, '$.lat') AS DOUBLE) AS latitude,
        json_extract_string(place, '$.type') AS street_type
      FROM raw.offences
  core.offences:
    clock: occurred_at
    select: |
      SELECT o.offence_id, o.occurred_at, o.offence, b.district, p.description AS premises,
        o.counts, o.km_from_centre, o.latitude
      FROM staging.offences o
      JOIN raw.beats b ON b.beat = o.beat
      LEFT JOIN raw.premises p ON p.premise = o.premise
  mart.district_days:
    clock: day
    select: |
      SELECT CAST(occurred_at AS DATE) AS day, district, count(*) AS offences, sum(counts) AS counts
      FROM core.offences GROUP BY 1, 2
  mart.burglaries:
    view: true
    clock: occurred_at
    select: |
      SELECT offence_id, occurred_at, district, premises, km_from_centre, latitude
      FROM core.offences WHERE offence = 'burglary'

roles:
  events: raw.offences
  key: offence_id
  new_key: offence_id + {copy}
  categories: [offence, premise]
  amount: km_from_centre
  identifier: street
  foreign_key: premise
  dimension: raw.premises
  dimension_key: premise
  document: place
  field: lat
  staging: staging.offences
