apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spoolgate
resources:
  - ../../base
components:
  - ../../components/prometheus-operator
images:
  - {name: spoolgate, newName: spoolgate, newTag: dev}
