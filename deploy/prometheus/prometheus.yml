# A whole configuration for Prometheus. To add to your own, copy the rule files and the job.
global:
  # The rules take the last two scrapes, so these must be alike, and no longer than 30s.
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rooflined.rules.yml
  - rooflined.alerts.yml

scrape_configs:
  - job_name: rooflined
    file_sd_configs:
      - files: [rooflined.nodes.yml]
    relabel_configs:
      # A node goes by its host name, unless the list gives it an instance.
      - source_labels: [instance, __address__]
        regex: ";([^:]+)(:[0-9]+)?"
        target_label: instance
      - source_labels: [__address__]
        regex: "([^:]+)"
        replacement: "$1:10087"
        target_label: __address__
