# Prometheus's namespace needs the label spoolgate/monitoring=true.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
  - rules.yaml
