apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: spoolgate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: spoolgate}
