apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spoolgate
spec:
  serviceName: spoolgate-pods
  # More need components/replicas, or a status could be read from one pod only.
  replicas: 1
  # In order, a draining pod, which is unready, would block scaling.
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {app.kubernetes.io/name: spoolgate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: spoolgate}
    spec:
      automountServiceAccountToken: false
      # A Service named "gateway" would otherwise inject GATEWAY_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30 # longer than preStop and GATEWAY_SHUTDOWN_GRACE together
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # Preferences only: a pod must be free to follow its volume.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: spoolgate}
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: spoolgate}
      containers:
        - name: gateway
          image: spoolgate
          envFrom:
            - configMapRef: {name: spoolgate}
          env:
            - name: GATEWAY_CLUSTER_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: api, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          # The metrics port speaks plain HTTP, whatever TLS the API asks for.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            # After a crash the whole spool is read first, which is slow on network storage.
            failureThreshold: 7200
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Keeps serving until the Service has stopped sending connections.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # No subPath, since such a mount never sees a changed secret.
          volumeMounts:
            - {name: spool, mountPath: /data}
            - {name: settings, mountPath: /etc/spoolgate/settings, readOnly: true}
            - {name: tls, mountPath: /etc/spoolgate/tls, readOnly: true}
      volumes:
        - name: settings
          secret: {secretName: spoolgate, defaultMode: 0440}
        - name: tls
          secret: {secretName: spoolgate-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: spool
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
