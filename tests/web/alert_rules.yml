# For `promtool test rules`. Time starts at 0, and each series has one value a minute.
rule_files: [../../config/prometheus-rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy observer with a daily schedule fires nothing
    interval: 1m
    input_series:
      - {series: 'up{job="observer"}', values: 1x180}
      - {series: 'observer_heartbeat_timestamp_seconds{job="observer"}', values: 0+60x180}
      - {series: 'observer_next_check_timestamp_seconds{job="observer",connection="w"}', values: 86400x180}
      - {series: 'observer_last_cycle_success{job="observer"}', values: 1x180}
      - {series: 'observer_errors{job="observer",connection="w"}', values: 0x180}
      - {series: 'observer_config_valid{job="observer"}', values: 1x180}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[3h])", eval_time: 3h, exp_samples: []}

  - name: a restart is quiet, and a death is not
    interval: 1m
    input_series:
      - {series: 'up{job="observer",instance="a"}', values: 1 0 0 1x6 0x20}
    alert_rule_test:
      - {alertname: ObserverDown, eval_time: 2m}
      - {alertname: ObserverDown, eval_time: 9m}
      - alertname: ObserverDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer, instance: a}
            exp_annotations: {summary: The observer does not answer Prometheus.}

  - name: a target that has vanished counts as dead
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - alertname: ObserverDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer}
            exp_annotations: {summary: The observer does not answer Prometheus.}

  - name: the heartbeat stops while the server still answers
    interval: 1m
    input_series:
      - {series: 'observer_heartbeat_timestamp_seconds{job="observer"}', values: 0+60x10 600x20}
    alert_rule_test:
      - {alertname: ObserverStuck, eval_time: 14m}
      - alertname: ObserverStuck
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer}
            exp_annotations: {summary: "The observer answers, but its scheduler has stopped."}

  - name: a cycle hangs on one connection, while another is served by the second replica
    interval: 1m
    input_series:
      - {series: 'observer_next_check_timestamp_seconds{job="observer",instance="a",connection="hung"}', values: 600x100}
      - {series: 'observer_next_check_timestamp_seconds{job="observer",instance="a",connection="fine"}', values: 600x100}
      - {series: 'observer_next_check_timestamp_seconds{job="observer",instance="b",connection="fine"}', values: 600+60x100}
    alert_rule_test:
      - {alertname: ObserverBehind, eval_time: 69m}
      - alertname: ObserverBehind
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer, connection: hung}
            exp_annotations: {summary: A check on hung is more than an hour overdue.}

  - name: one failed cycle is quiet, and a run of them is not
    interval: 1m
    input_series:
      - {series: 'observer_last_cycle_success{job="observer"}', values: 1 0 1x17 0x20}
    alert_rule_test:
      - {alertname: ObserverCyclesFailing, eval_time: 18m}
      - alertname: ObserverCyclesFailing
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer}
            exp_annotations: {summary: The observer's cycles fail. Its log says why.}

  - name: messages wait for a channel, and then go out
    interval: 1m
    input_series:
      - {series: 'observer_oldest_undelivered_timestamp_seconds{job="observer"}', values: 0x25 stale}
    alert_rule_test:
      - {alertname: ObserverMessagesUndelivered, eval_time: 10m}
      - alertname: ObserverMessagesUndelivered
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: observer}
            exp_annotations:
              summary: Alerts have waited more than 15 minutes for a channel. `observer incidents` says why.
      - {alertname: ObserverMessagesUndelivered, eval_time: 28m}

  - name: an error outlasts the next hourly check
    interval: 1m
    input_series:
      - {series: 'observer_errors{job="observer",connection="w"}', values: 2x130}
    alert_rule_test:
      - {alertname: ObserverCannotCheck, eval_time: 70m}
      - alertname: ObserverCannotCheck
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: warning, job: observer, connection: w}
            exp_annotations: {summary: Some checks keep failing. `observer incidents` lists the errors.}

  - name: a refused configuration is left unmended
    interval: 1m
    input_series:
      - {series: 'observer_config_valid{job="observer"}', values: 1 0x15}
    alert_rule_test:
      - {alertname: ObserverConfigRefused, eval_time: 5m}
      - alertname: ObserverConfigRefused
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: observer}
            exp_annotations:
              summary: The changed configuration is invalid, so the old one is still in use.
