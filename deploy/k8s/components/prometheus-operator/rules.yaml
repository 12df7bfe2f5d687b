# Made from deploy/prometheus/alerts.yaml by "./rules.sh >rules.yaml". Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: spoolgate
  labels: {app.kubernetes.io/name: spoolgate}
spec:
  # docs/runbook.md has a section for each alert, under the alert's name.
  groups:
    - name: spoolgate
      rules:
        - alert: SpoolgateDown
          expr: up{job=~".*spoolgate.*"} == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} does not answer, and its messages wait on its volume."

        - alert: SpoolgateNoBroker
          expr: max without (address, state) (gateway_broker_state{state="connected"}) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} can deliver to no broker, and is spooling."

        - alert: SpoolgateBrokerDown
          expr: max without (state) (gateway_broker_state{state="down"}) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} cannot connect to {{ $labels.address }}."

        - alert: SpoolgateBrokerBlocked
          expr: max without (state) (gateway_broker_state{state="blocked"}) == 1
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.address }} blocks {{ $labels.instance }} under a memory or disk alarm."

        - alert: SpoolgateBacklogOld
          expr: gateway_oldest_pending_seconds > 300
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: "A message on {{ $labels.instance }} has waited for {{ $value | humanizeDuration }}."

        # Receipts make way for messages, so they do not count towards a full spool.
        - record: spoolgate:spool_fill:ratio
          expr: (gateway_spool_used_bytes - gateway_spool_receipts_bytes) / gateway_spool_max_bytes

        - alert: SpoolgateSpoolFilling
          expr: spoolgate:spool_fill:ratio > 0.25 and predict_linear(spoolgate:spool_fill:ratio[15m], 4 * 3600) > 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full, and has under 4 hours left."

        - alert: SpoolgateSpoolNearlyFull
          expr: spoolgate:spool_fill:ratio > 0.85
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: "The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."

        - alert: SpoolgateRefusingCallers
          expr: rate(gateway_requests_refused_total{code=~"spool_full|share_exceeded|overloaded"}[5m]) > 0
          for: 6m # one burst has left the window by then
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} keeps refusing requests with {{ $labels.code }}."

        - alert: SpoolgateMessagesReturned
          expr: sum without (status, reason) (increase(gateway_messages_settled_total{status="returned"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "No queue takes some messages from {{ $labels.instance }}."

        - alert: SpoolgateMessagesFailed
          expr: sum without (status) (increase(gateway_messages_settled_total{status="failed", reason!="cancelled"}[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: "Messages on {{ $labels.instance }} fail with {{ $labels.reason }}."

        - alert: SpoolgateMessagesNacked
          expr: sum without (reason) (rate(gateway_retries_total{reason="nacked"}[5m])) > 0
          for: 6m # one burst has left the window by then
          labels: {severity: warning}
          annotations:
            summary: "A queue keeps refusing messages from {{ $labels.instance }}."

        - alert: SpoolgateDeadLettersWaiting
          expr: gateway_dead_letters > 0
          for: 6h
          labels: {severity: info}
          annotations:
            summary: "{{ $value | humanize }} dead letters on {{ $labels.instance }} wait for a replay or a discard."

        - alert: SpoolgateTopologyConflict
          expr: gateway_topology_conflicts > 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} cannot declare its topology, and holds the messages that depend on it."

        - alert: SpoolgateSubscriptionStopped
          expr: max without (state) (gateway_subscription_state{state="running"}) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Subscription {{ $labels.subscription }} takes no messages on {{ $labels.instance }}."

        - alert: SpoolgateReloadFailed
          expr: gateway_reload_failed == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} cannot apply the settings on disk, and runs on its old ones."

    # These read rabbitmq_prometheus. prometheus.yaml shows the two scrapes that they need.
    - name: spoolgate-rabbitmq
      rules:
        - alert: RabbitMQQueueDeep
          expr: rabbitmq_detailed_queue_messages_ready > 100000
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanize }} messages wait in queue {{ $labels.queue }}."

        - alert: RabbitMQUnackedHigh
          expr: rabbitmq_detailed_queue_messages_unacked > 10000
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Consumers of queue {{ $labels.queue }} hold {{ $value | humanize }} unacknowledged messages."

        # A dead-letter queue is known only by its name.
        - alert: RabbitMQDeadLetterQueueGrowing
          expr: delta(rabbitmq_detailed_queue_messages{queue=~"(?i).*(dlq|dead|parked).*"}[15m]) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "Dead-letter queue {{ $labels.queue }} is growing."

        - alert: RabbitMQConnectionChurn
          expr: rate(rabbitmq_connections_opened_total[5m]) > 10
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Clients open {{ $value | humanize }} connections a second on {{ $labels.instance }}."

        - alert: RabbitMQChannelChurn
          expr: rate(rabbitmq_channels_opened_total[5m]) > 50
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Clients open {{ $value | humanize }} channels a second on {{ $labels.instance }}."

        - alert: RabbitMQMemoryHigh
          expr: rabbitmq_process_resident_memory_bytes / rabbitmq_resident_memory_limit_bytes > 0.85
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of the memory at which it blocks publishers."

        # RabbitMQ's default limit of 50 MB is too near to give any warning.
        - alert: RabbitMQDiskLow
          expr: rabbitmq_disk_space_available_bytes - rabbitmq_disk_space_available_limit_bytes < 2 * 1024 ^ 3
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} blocks publishers after {{ $value | humanize1024 }}B more on disk."
