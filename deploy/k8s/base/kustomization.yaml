apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spoolgate
resources:
  - namespace.yaml
  - service.yaml
  - statefulset.yaml
  - disruption-budget.yaml
  - network-policy.yaml
# Selectors are written out, because kustomize would also add this label to the
# network policy's selectors for other pods.
labels:
  - pairs: {app.kubernetes.io/name: spoolgate}
configMapGenerator:
  - name: spoolgate
    literals:
      - GATEWAY_CONFIG=/etc/spoolgate/settings/gateway.yaml
      - GATEWAY_AMQP_URLS_FILE=/etc/spoolgate/settings/amqp-urls
      - GATEWAY_TLS_CERT_FILE=/etc/spoolgate/tls/tls.crt
      - GATEWAY_TLS_KEY_FILE=/etc/spoolgate/tls/tls.key
      - GATEWAY_LISTEN=:8080
      - GATEWAY_METRICS_LISTEN=:9090
      - GATEWAY_SPOOL_DIR=/data
      - GATEWAY_SPOOL_MAX_BYTES=8GiB # below the volume's size, so that draining has room
      - GATEWAY_SHUTDOWN_GRACE=20s
