apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spoolgate
spec:
  template:
    spec:
      containers:
        - name: gateway
          volumeMounts:
            - {name: rabbitmq, mountPath: /etc/spoolgate/rabbitmq, readOnly: true}
      volumes:
        - name: rabbitmq
          secret: {secretName: rabbitmq-default-user, defaultMode: 0440}
