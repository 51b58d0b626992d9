# The Prometheus of compose.yaml. For your own, copy the job and the rules; the rules expect
# the job to be called `observer`.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - prometheus-rules.yml

scrape_configs:
  - job_name: observer
    authorization:
      credentials_file: /run/secrets/read_token  # holds `server.read_token`
    static_configs:
      - targets: ["observer:9464"]
