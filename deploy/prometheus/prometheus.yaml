# The scrapes that alerts.yaml and the dashboard expect. Replace the targets.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: spoolgate
    static_configs:
      - targets: ["spoolgate:9090"] # each replica's metrics.listen

  - job_name: rabbitmq
    static_configs:
      - targets: ["rabbitmq:15692"] # each node

  # The default endpoint adds all queues up.
  - job_name: rabbitmq-queues
    metrics_path: /metrics/detailed
    params:
      family: [queue_coarse_metrics]
    static_configs:
      - targets: ["rabbitmq:15692"]
