# Three replicas. The secret "spoolgate" needs the key cluster-secret, and the
# certificate must cover *.spoolgate-pods.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
replicas:
  - {name: spoolgate, count: 3}
configMapGenerator:
  - name: spoolgate
    behavior: merge
    literals:
      - GATEWAY_CLUSTER_PEERS=spoolgate-0=https://spoolgate-0.spoolgate-pods:8080,spoolgate-1=https://spoolgate-1.spoolgate-pods:8080,spoolgate-2=https://spoolgate-2.spoolgate-pods:8080
      # When growing from one replica that has live keys, list spoolgate-0 alone.
      - GATEWAY_CLUSTER_KEY_OWNERS=spoolgate-0,spoolgate-1,spoolgate-2
      - GATEWAY_CLUSTER_SECRET_FILE=/etc/spoolgate/settings/cluster-secret
      - GATEWAY_CLUSTER_CA_FILE=/etc/spoolgate/tls/ca.crt
