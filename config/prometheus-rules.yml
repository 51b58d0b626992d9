# The observer cannot report its own death, so Prometheus does.
groups:
  - name: observer
    rules:
      - alert: ObserverDown
        expr: up{job="observer"} == 0 or absent(up{job="observer"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The observer does not answer Prometheus.

      - alert: ObserverStuck
        expr: time() - observer_heartbeat_timestamp_seconds > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The observer answers, but its scheduler has stopped.

      - alert: ObserverBehind
        expr: time() - max by (job, connection) (observer_next_check_timestamp_seconds) > 3600
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A check on {{ $labels.connection }} is more than an hour overdue.

      - alert: ObserverCyclesFailing
        expr: observer_last_cycle_success == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The observer's cycles fail. Its log says why.

      - alert: ObserverMessagesUndelivered
        expr: time() - min by (job) (observer_oldest_undelivered_timestamp_seconds) > 900
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Alerts have waited more than 15 minutes for a channel. `observer incidents` says why.

      - alert: ObserverCannotCheck
        expr: max by (job, connection) (observer_errors) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Some checks keep failing. `observer incidents` lists the errors.

      - alert: ObserverConfigRefused
        expr: observer_config_valid == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The changed configuration is invalid, so the old one is still in use.
