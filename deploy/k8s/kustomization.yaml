# One replica. docs/deployment.md says which secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spoolgate
resources:
  - base
# Any of these can be combined; overlays/ has each on its own.
components: []
#  - components/replicas
#  - components/prometheus-operator
#  - components/rabbitmq-operator
images:
  - {name: spoolgate, newName: spoolgate, newTag: dev}
