# Leave this file out where Grafana already has your Prometheus.
apiVersion: 1
datasources:
  - name: rooflined
    uid: rooflined
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      # The scrape interval, from which Grafana chooses its steps.
      timeInterval: 30s
