# The demo's configuration, and an example to copy. Relative paths start from this file.

store: ${OBSERVER_STORE:-sqlite:///state.db}
timezone: UTC
include: [owners.yml, ../monitors]
contracts: [../monitors/contracts]

connections:
  warehouse:
    url: ${WAREHOUSE_URL:-duckdb:///shop.duckdb}
    namespaces: ["duckdb://shop"] # how OpenLineage events name this warehouse
    schedule: 15m

# View definitions and OpenLineage events are always read.
lineage:
  - {type: sql, path: models}

slack:
  token: ${SLACK_BOT_TOKEN:-}
  app_token: ${SLACK_APP_TOKEN:-} # for the buttons
  channel: "#data-alerts" # for what nobody owns

server:
  listen: ${OBSERVER_LISTEN:-127.0.0.1:9464}
  token: ${OBSERVER_TOKEN:-}
  read_token: ${OBSERVER_READ_TOKEN:-}
