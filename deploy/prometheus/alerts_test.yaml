# Run with: promtool test rules alerts_test.yaml
# Each case has a series that must fire, and one near it that must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a replica is gone, and another only restarts
    interval: 1m
    input_series:
      - {series: 'up{job="spoolgate", instance="a"}', values: 0x10}
      - {series: 'up{job="spoolgate", instance="b"}', values: 1 1 1 1 0 0 1}
      - {series: 'up{job="other", instance="c"}', values: 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: SpoolgateDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, job: spoolgate}
            exp_annotations: {summary: "a does not answer, and its messages wait on its volume."}

  - name: one broker of two is down
    interval: 1m
    input_series:
      - {series: 'gateway_broker_state{instance="a", address="r1", state="connected"}', values: 0x10}
      - {series: 'gateway_broker_state{instance="a", address="r1", state="blocked"}', values: 0x10}
      - {series: 'gateway_broker_state{instance="a", address="r1", state="down"}', values: 1x10}
      - {series: 'gateway_broker_state{instance="a", address="r2", state="connected"}', values: 1x10}
      - {series: 'gateway_broker_state{instance="a", address="r2", state="blocked"}', values: 0x10}
      - {series: 'gateway_broker_state{instance="a", address="r2", state="down"}', values: 0x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: SpoolgateBrokerDown}
      - eval_time: 5m
        alertname: SpoolgateBrokerDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, address: r1}
            exp_annotations: {summary: "a cannot connect to r1."}
      - {eval_time: 5m, alertname: SpoolgateNoBroker}
      - {eval_time: 5m, alertname: SpoolgateBrokerBlocked}

  - name: the only broker is blocked
    interval: 1m
    input_series:
      - {series: 'gateway_broker_state{instance="a", address="r1", state="connected"}', values: 0x10}
      - {series: 'gateway_broker_state{instance="a", address="r1", state="blocked"}', values: 1x10}
      - {series: 'gateway_broker_state{instance="a", address="r1", state="down"}', values: 0x10}
    alert_rule_test:
      - eval_time: 2m
        alertname: SpoolgateBrokerBlocked
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, address: r1}
            exp_annotations: {summary: "r1 blocks a under a memory or disk alarm."}
      - eval_time: 2m
        alertname: SpoolgateNoBroker
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a can deliver to no broker, and is spooling."}
      - {eval_time: 5m, alertname: SpoolgateBrokerDown}

  - name: a backlog ages
    interval: 1m
    input_series:
      - {series: 'gateway_oldest_pending_seconds{instance="a"}', values: 0+60x10}
      - {series: 'gateway_oldest_pending_seconds{instance="b"}', values: 200x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: SpoolgateBacklogOld
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "A message on a has waited for 10m 0s."}

  - name: one spool fills with messages, one with receipts, and one stands half full
    interval: 1m
    input_series:
      - {series: 'gateway_spool_used_bytes{instance="a"}', values: 0+1x90}
      - {series: 'gateway_spool_receipts_bytes{instance="a"}', values: 0x90}
      - {series: 'gateway_spool_max_bytes{instance="a"}', values: 100x90}
      - {series: 'gateway_spool_used_bytes{instance="b"}', values: 0+1x90}
      - {series: 'gateway_spool_receipts_bytes{instance="b"}', values: 0+1x90}
      - {series: 'gateway_spool_max_bytes{instance="b"}', values: 100x90}
      - {series: 'gateway_spool_used_bytes{instance="c"}', values: 50x90}
      - {series: 'gateway_spool_receipts_bytes{instance="c"}', values: 0x90}
      - {series: 'gateway_spool_max_bytes{instance="c"}', values: 100x90}
    alert_rule_test:
      - eval_time: 40m
        alertname: SpoolgateSpoolFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The spool of a is 40% full, and has under 4 hours left."}
      - {eval_time: 40m, alertname: SpoolgateSpoolNearlyFull}
      - eval_time: 90m
        alertname: SpoolgateSpoolNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "The spool of a is 90% full."}

  - name: callers are refused for lack of room, for a moment, or for their own mistakes
    interval: 1m
    input_series:
      - {series: 'gateway_requests_refused_total{instance="a", code="spool_full"}', values: 0+5x10}
      - {series: 'gateway_requests_refused_total{instance="a", code="overloaded"}', values: 0 50x9}
      - {series: 'gateway_requests_refused_total{instance="a", code="invalid_request"}', values: 0+5x10}
    alert_rule_test:
      - eval_time: 7m
        alertname: SpoolgateRefusingCallers
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, code: spool_full}
            exp_annotations: {summary: "a keeps refusing requests with spool_full."}

  - name: one message is returned, one fails and some are cancelled
    interval: 1m
    input_series:
      - {series: 'gateway_messages_settled_total{instance="a", status="acked"}', values: 0+100x30}
      - {series: 'gateway_messages_settled_total{instance="a", status="returned", reason="no_route"}', values: 0 0 1x28}
      - {series: 'gateway_messages_settled_total{instance="a", status="failed", reason="expired"}', values: 0 0 1x28}
      - {series: 'gateway_messages_settled_total{instance="a", status="failed", reason="cancelled"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 3m
        alertname: SpoolgateMessagesReturned
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "No queue takes some messages from a."}
      - eval_time: 3m
        alertname: SpoolgateMessagesFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: expired}
            exp_annotations: {summary: "Messages on a fail with expired."}
      - {eval_time: 20m, alertname: SpoolgateMessagesReturned}
      - {eval_time: 20m, alertname: SpoolgateMessagesFailed}

  - name: nacks go on, or come once
    interval: 1m
    input_series:
      - {series: 'gateway_retries_total{instance="a", reason="nacked"}', values: 0+5x10}
      - {series: 'gateway_retries_total{instance="b", reason="nacked"}', values: 0 500x9}
      - {series: 'gateway_retries_total{instance="b", reason="lost_confirm"}', values: 0+5x10}
    alert_rule_test:
      - eval_time: 7m
        alertname: SpoolgateMessagesNacked
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "A queue keeps refusing messages from a."}

  - name: dead letters are left, or dealt with
    interval: 1m
    input_series:
      - {series: 'gateway_dead_letters{instance="a"}', values: 12x400}
      - {series: 'gateway_dead_letters{instance="b"}', values: 12x100 0x100 3x200}
    alert_rule_test:
      - eval_time: 6h
        alertname: SpoolgateDeadLettersWaiting
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: "12 dead letters on a wait for a replay or a discard."}

  - name: bad settings stay, or are put right
    interval: 1m
    input_series:
      - {series: 'gateway_reload_failed{instance="a"}', values: 1x10}
      - {series: 'gateway_reload_failed{instance="b"}', values: 1 1 0x8}
    alert_rule_test:
      - eval_time: 5m
        alertname: SpoolgateReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a cannot apply the settings on disk, and runs on its old ones."}

  - name: consumers fall behind
    interval: 1m
    input_series:
      - {series: 'rabbitmq_detailed_queue_messages_ready{queue="slow"}', values: 200000x10}
      - {series: 'rabbitmq_detailed_queue_messages_ready{queue="fast"}', values: 90000x10}
      - {series: 'rabbitmq_detailed_queue_messages_unacked{queue="slow"}', values: 20000x10}
      - {series: 'rabbitmq_detailed_queue_messages_unacked{queue="fast"}', values: 9000x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: RabbitMQQueueDeep
        exp_alerts:
          - exp_labels: {severity: warning, queue: slow}
            exp_annotations: {summary: "200k messages wait in queue slow."}
      - eval_time: 10m
        alertname: RabbitMQUnackedHigh
        exp_alerts:
          - exp_labels: {severity: warning, queue: slow}
            exp_annotations: {summary: "Consumers of queue slow hold 20k unacknowledged messages."}

  - name: a dead-letter queue grows
    interval: 1m
    input_series:
      - {series: 'rabbitmq_detailed_queue_messages{queue="orders.dlq"}', values: 0+1x20}
      - {series: 'rabbitmq_detailed_queue_messages{queue="billing.dlq"}', values: 500x20}
      - {series: 'rabbitmq_detailed_queue_messages{queue="orders"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: RabbitMQDeadLetterQueueGrowing
        exp_alerts:
          - exp_labels: {severity: warning, queue: orders.dlq}
            exp_annotations: {summary: "Dead-letter queue orders.dlq is growing."}

  - name: clients connect for each message
    interval: 1m
    input_series:
      - {series: 'rabbitmq_connections_opened_total{instance="a"}', values: 0+1200x20}
      - {series: 'rabbitmq_connections_opened_total{instance="b"}', values: 0+300x20}
      - {series: 'rabbitmq_channels_opened_total{instance="a"}', values: 0+6000x20}
      - {series: 'rabbitmq_channels_opened_total{instance="b"}', values: 0+1200x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: RabbitMQConnectionChurn
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Clients open 20 connections a second on a."}
      - eval_time: 20m
        alertname: RabbitMQChannelChurn
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "Clients open 100 channels a second on a."}

  - name: a node nears its alarms
    interval: 1m
    input_series:
      - {series: 'rabbitmq_process_resident_memory_bytes{instance="a"}', values: 90x10}
      - {series: 'rabbitmq_process_resident_memory_bytes{instance="b"}', values: 80x10}
      - {series: 'rabbitmq_resident_memory_limit_bytes{instance="a"}', values: 100x10}
      - {series: 'rabbitmq_resident_memory_limit_bytes{instance="b"}', values: 100x10}
      - {series: 'rabbitmq_disk_space_available_bytes{instance="a"}', values: 1123741824x10}
      - {series: 'rabbitmq_disk_space_available_bytes{instance="b"}', values: 3000000000x10}
      - {series: 'rabbitmq_disk_space_available_limit_bytes{instance="a"}', values: 50000000x10}
      - {series: 'rabbitmq_disk_space_available_limit_bytes{instance="b"}', values: 50000000x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: RabbitMQMemoryHigh
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a uses 90% of the memory at which it blocks publishers."}
      - eval_time: 5m
        alertname: RabbitMQDiskLow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a blocks publishers after 1GiB more on disk."}

  - name: the broker's side is stuck
    interval: 1m
    input_series:
      - {series: 'gateway_topology_conflicts{instance="a"}', values: 1x10}
      - {series: 'gateway_topology_conflicts{instance="b"}', values: 0x10}
      - {series: 'gateway_subscription_state{instance="a", subscription="billing", state="running"}', values: 0x10}
      - {series: 'gateway_subscription_state{instance="a", subscription="mail", state="running"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: SpoolgateTopologyConflict
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a cannot declare its topology, and holds the messages that depend on it."}
      - eval_time: 5m
        alertname: SpoolgateSubscriptionStopped
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, subscription: billing}
            exp_annotations: {summary: "Subscription billing takes no messages on a."}
