apiVersion: v1
kind: Service
metadata:
  name: spoolgate
spec:
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Gives each pod its stable name.
apiVersion: v1
kind: Service
metadata:
  name: spoolgate-pods
spec:
  clusterIP: None
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: metrics, port: 9090, targetPort: metrics}
