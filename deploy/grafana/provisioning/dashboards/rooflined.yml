apiVersion: 1
providers:
  - name: rooflined
    folder: rooflined
    type: file
    options:
      path: /usr/share/rooflined/grafana/dashboards
