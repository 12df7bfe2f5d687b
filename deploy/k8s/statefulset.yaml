apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spoolgate
spec:
  serviceName: spoolgate-pods
  # A status can be read only from the replica that accepted the message.
  replicas: 1
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named "gateway" would otherwise inject GATEWAY_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30 # longer than the gateway's own 20s
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: spoolgate
          env:
            - name: GATEWAY_AMQP_URLS
              valueFrom:
                secretKeyRef: {name: spoolgate, key: amqp-urls}
            # Whoever can reach the pod can publish: narrow that with a NetworkPolicy.
            - {name: GATEWAY_AUTH_ALLOW_ANONYMOUS, value: "true"}
            - {name: GATEWAY_LISTEN, value: ":8080"}
            - {name: GATEWAY_METRICS_LISTEN, value: ":9090"}
            - {name: GATEWAY_SPOOL_DIR, value: /data}
            - {name: GATEWAY_SPOOL_MAX_BYTES, value: 8GiB} # below the volume's size, so that draining has room
            - {name: GOMEMLIMIT, value: 768MiB}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: spool
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
