connections:
  dwh: {url: "sqlite:///warehouse.db"}
lineage:
  - {type: sql, path: models.sql}
tables:
  - {name: "*", column_tags: {rider: [pii]}}
owners:
  docks: {slack: "#docks", assets: [rides]}
  billing: {slack: "#billing", assets: [fares]}
exposures:
  - {name: takings, owner: billing, depends_on: [fares.dock]}
slack:
  token: ${TOKEN}
  base_url: ${SLACK_URL}
  channel: "#alerts"
