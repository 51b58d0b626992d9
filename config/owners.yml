# Who answers for what. The more specific pattern wins.
owners:
  ingest: {slack: "#ingest", assets: ["raw.*"], jobs: ["load_*"]}
  analytics: {slack: "#analytics", assets: ["staging.*", "core.*"]}
  finance: {slack: "#finance", assets: [mart.revenue, mart.refunds]}
  logistics: {slack: "#logistics", assets: [mart.routes]}
  growth: {slack: "#growth", assets: [mart.funnel, mart.audience]}

# What reads the tables. Naming columns keeps owners out of incidents that do not concern them.
exposures:
  - {name: board_report, type: dashboard, owner: finance, depends_on: [mart.revenue.revenue, mart.refunds]}
  - {name: dispatch_board, type: dashboard, owner: logistics, depends_on: [mart.routes]}
  - {name: delivery_time_model, type: ml_model, owner: logistics, depends_on: [core.parcels.postcode, core.parcels.grams]}
  - {name: campaign_sync, type: application, owner: growth, depends_on: [mart.audience.email]}
