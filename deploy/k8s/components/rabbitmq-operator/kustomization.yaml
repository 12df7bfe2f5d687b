# Takes the broker's URL from the secret that the RabbitMQ Cluster Operator makes
# for a RabbitmqCluster named "rabbitmq". The secret must be in this namespace.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: spoolgate
    behavior: merge
    literals:
      - GATEWAY_AMQP_URLS_FILE=/etc/spoolgate/rabbitmq/connection_string
patches:
  - path: statefulset.yaml
