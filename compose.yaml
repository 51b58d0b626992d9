# The demo with Prometheus and Grafana:
#
#   export OBSERVER_TOKEN=$(openssl rand -hex 16) OBSERVER_READ_TOKEN=$(openssl rand -hex 16)
#   docker compose up --build
#
# The observer is then at http://localhost:9464 (any name, with OBSERVER_TOKEN as the password)
# and Grafana at http://localhost:3000. For your own warehouse, drop `command` and mount the
# folder that holds your observer.yml at /observer. Give it `server: {listen: "${OBSERVER_LISTEN}"}`,
# and let user 10001 write to that folder, where the store is kept.
services:
  observer:
    build: .
    command: [demo, --serve]
    environment:
      OBSERVER_LISTEN: 0.0.0.0:9464
      OBSERVER_TOKEN: ${OBSERVER_TOKEN:?set it to a long random text}
      OBSERVER_READ_TOKEN: ${OBSERVER_READ_TOKEN:?set it to another long random text}
    ports: ["127.0.0.1:9464:9464"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    secrets: [read_token]
    volumes:
      - ./config/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./config/prometheus-rules.yml:/etc/prometheus/prometheus-rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"  # to view only, and the port is bound to loopback
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/observer-pipeline.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

secrets:
  read_token:
    environment: OBSERVER_READ_TOKEN

volumes:
  prometheus:
