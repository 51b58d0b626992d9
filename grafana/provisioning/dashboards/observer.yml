apiVersion: 1
providers:
  - name: observer
    folder: observer
    type: file
    options:
      path: /etc/grafana/dashboards
