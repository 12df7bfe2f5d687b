apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spoolgate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: spoolgate}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8080}]
      from:
        - namespaceSelector:
            matchLabels: {spoolgate/client: "true"}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: spoolgate}
    # This port needs no key.
    - ports: [{port: 9090}]
      from:
        - namespaceSelector:
            matchLabels: {spoolgate/monitoring: "true"}
  # Subscriptions' URLs and an OTLP collector need rules of their own.
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 5671}, {port: 5672}]
    - ports: [{port: 8080}]
      to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: spoolgate}
