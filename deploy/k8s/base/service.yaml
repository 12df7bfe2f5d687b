apiVersion: v1
kind: Service
metadata:
  name: spoolgate
spec:
  selector: {app.kubernetes.io/name: spoolgate}
  ports:
    - {name: api, port: 8080, targetPort: api}
---
# Gives each pod its stable name.
apiVersion: v1
kind: Service
metadata:
  name: spoolgate-pods
spec:
  clusterIP: None
  # A draining pod is unready, and its peers still need it for its statuses.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: spoolgate}
  ports:
    - {name: api, port: 8080, targetPort: api}
    - {name: metrics, port: 9090, targetPort: metrics}
