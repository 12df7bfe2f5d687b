# Push an image built from the Dockerfile and name it under "images", then:
#
#   kubectl create secret generic spoolgate --from-literal=amqp-urls='amqp://USER:PASSWORD@rabbitmq:5672/'
#   kubectl apply -k deploy/k8s
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - service.yaml
  - statefulset.yaml
labels:
  - pairs:
      app.kubernetes.io/name: spoolgate
    includeSelectors: true
images:
  - name: spoolgate
    newName: spoolgate
    newTag: dev
