# Each fault is SQL that runs every night, once its table is loaded and before its readers are.
# `table` is one of the data set's roles, and `events` unless given. `once` is the first night only.
#
# Besides the roles, the SQL may use:
#   {size}     the value under `sizes`
#   {today}    the condition for the night's rows
#   {some}     those of them in a sample of that size, and {sampled} the sample on any day
#   {segment}  those of them with the value of {category} whose usual share is about that size
#   {keys}     foreign keys that together hold about that share of the rows
#   {fresh}    the columns of `t`, with an unused key

segments:
  segment missing:
    sizes: &segments {large: 0.25, medium: 0.1, small: 0.03}
    sql: DELETE FROM {table} WHERE {segment}
  segment tripled:
    sizes: *segments
    sql: INSERT INTO {table} SELECT {fresh} FROM {table} t, range(1, 3) c(copy) WHERE {segment}
  nulls in a segment:
    sizes: *segments
    sql: UPDATE {table} SET {amount} = NULL WHERE {segment}
  zeros in a segment:
    sizes: *segments
    sql: UPDATE {table} SET {amount} = 0 WHERE {segment} AND {amount} IS NOT NULL
  scale in a segment:
    sizes: *segments
    sql: UPDATE {table} SET {amount} = {amount} / 100 WHERE {segment}

labels:
  label renamed:
    sizes: *segments
    sql: UPDATE {table} SET {category} = reverse({category}) || '2' WHERE {segment}
  new label:
    sizes: {large: 0.25, medium: 0.1, small: 0.05}
    sql: UPDATE {table} SET {category} = 'other' WHERE {some}

time of day:
  hours lost:
    sizes: {large: 6, medium: 3, small: 1}
    sql: DELETE FROM {table} WHERE {today} AND hour({clock}) BETWEEN 14 AND 13 + {size}
  clock shifted:
    sizes: {large: 8, medium: 5, small: 1}
    sql: UPDATE {table} SET {clock} = {clock} - to_hours({size}) WHERE {today}

keys:
  keys repeated:
    sizes: {large: 0.3, medium: 0.05, small: 0.01}
    sql: INSERT INTO {table} FROM {table} WHERE {some}
  dimension fans out:
    table: dimension
    once: true
    sizes: *segments
    sql: INSERT INTO {table} FROM {table} WHERE {dimension_key} IN {keys}

ratio to inputs:
  model drops rows:
    table: staging
    sizes: {large: 0.25, medium: 0.1, small: 0.05}
    sql: DELETE FROM {table} WHERE {some}
  model lacks earlier rows:
    table: staging
    once: true
    sizes: {large: 0.5, medium: 0.1}
    sql: DELETE FROM {table} WHERE {clock}::DATE = {day} - 2 AND {sampled}

orphans:
  foreign keys match nothing:
    sizes: *segments
    sql: UPDATE {table} SET {foreign_key} = {foreign_key} || '0' WHERE {some}
  dimension loses rows:
    table: dimension
    once: true
    sizes: *segments
    sql: DELETE FROM {table} WHERE {dimension_key} IN {keys}

nested fields:
  field missing:
    sizes: {large: 1, medium: 0.3, small: 0.1}
    sql: UPDATE {table} SET {document} = json_merge_patch({document}, {without_field}) WHERE {some}
  field renamed:
    sizes: {large: 1}
    sql: UPDATE {table} SET {document} = replace({document}, '"{leaf}"', '"{leaf}_v2"') WHERE {some}
  field rescaled:
    sizes: {large: 1, medium: 0.3}
    sql: UPDATE {table} SET {document} = json_merge_patch({document}, {scaled_field}) WHERE {some}

frozen and capped:
  default takes over:
    sizes: {large: 1, medium: 0.4, small: 0.15}
    sql: UPDATE {table} SET {amount} = (SELECT round(avg({amount}), 2) FROM {archive}) WHERE {some}
  one id takes over:
    sizes: {large: 1, medium: 0.4, small: 0.15}
    sql: UPDATE {table} SET {identifier} = (SELECT max({identifier}) FROM {archive}) WHERE {some}
  amount capped:
    sizes: {large: 0.5, medium: 0.25, small: 0.1}
    sql: |
      UPDATE {table} SET {amount} = cap
      FROM (SELECT quantile_disc({amount}, 1 - {size}) AS cap FROM {archive})
      WHERE {today} AND {amount} > cap
  yesterday again:
    sizes: {large: 1}
    sql: |
      DELETE FROM {table} WHERE {today};
      INSERT INTO {table} SELECT * REPLACE ({clock} + to_days({night}) AS {clock}) FROM (
        SELECT {fresh} FROM {table} t, (SELECT {night} AS copy) WHERE {clock}::DATE = {day} - {night})

history:
  days deleted:
    once: true
    sizes: &days {large: 14, medium: 3, small: 1}
    sql: DELETE FROM {table} WHERE {day} - {clock}::DATE BETWEEN 20 AND 19 + {size}
  days doubled:
    once: true
    sizes: *days
    sql: INSERT INTO {table} FROM {table} WHERE {day} - {clock}::DATE BETWEEN 20 AND 19 + {size}

not a number:
  NaN:
    sizes: {large: 0.3, small: 0.02}
    sql: UPDATE {table} SET {amount} = 'NaN' WHERE {some}
  infinity:
    sizes: {medium: 0.1}
    sql: UPDATE {table} SET {amount} = 'Infinity' WHERE {some}

timestamps:
  null timestamps:
    sizes: *segments
    sql: UPDATE {table} SET {clock} = NULL WHERE {some}
  timestamps in 1970:
    sizes: *segments
    sql: UPDATE {table} SET {clock} = '1970-01-01' WHERE {some}

whole table:
  no load:
    sizes: {large: 1}
    sql: DELETE FROM {table} WHERE {today}
  rows lost:
    sizes: {large: 0.9, medium: 0.5, small: 0.25}
    sql: DELETE FROM {table} WHERE {some}
  loaded twice:
    sizes: {large: 1}
    sql: INSERT INTO {table} FROM {table} WHERE {today}
  nulls:
    sizes: {large: 1, medium: 0.2, small: 0.05}
    sql: UPDATE {table} SET {amount} = NULL WHERE {some}
  cents for dollars:
    sizes: {large: 1}
    sql: UPDATE {table} SET {amount} = {amount} * 100 WHERE {today}

harmless:
  column added:
    once: true
    sql: ALTER TABLE {table} ADD COLUMN note VARCHAR
  field added:
    sql: UPDATE {table} SET {document} = json_merge_patch({document}, json_object('v', 2)) WHERE {today}
  one row with a new label:
    once: true
    sql: |
      UPDATE {table} SET {category} = 'other'
      WHERE {key} = (SELECT min({key}) FROM {table} WHERE {today})
  oldest days trimmed:
    sql: DELETE FROM {table} WHERE {clock} < (SELECT min({clock})::DATE + 3 FROM {table})
  table rewritten:
    sql: CREATE OR REPLACE TABLE {table} AS FROM {table} ORDER BY {category}, {key}
  dimension gains a row:
    table: dimension
    once: true
    sql: |
      INSERT INTO {table}
      SELECT * REPLACE ('new' AS {dimension_key}) FROM {table} ORDER BY {dimension_key} LIMIT 1
