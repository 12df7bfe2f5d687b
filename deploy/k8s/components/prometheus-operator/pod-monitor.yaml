apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: spoolgate
  labels: {app.kubernetes.io/name: spoolgate}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: spoolgate}
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        # A pod's name stays with its spool, and its address does not.
        - {sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
