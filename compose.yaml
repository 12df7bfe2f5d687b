# A demo, reachable from this machine only. After "docker compose up":
#
#   curl 'http://127.0.0.1:8080/v1/messages?wait=30s' -d '{"routing_key":"demo","body":"hello"}'
#
# The console is at http://127.0.0.1:8080/console (key: demo).
# RabbitMQ's UI is at http://127.0.0.1:15672 (demo, demo).
services:
  gateway:
    build: .
    environment:
      GATEWAY_AMQP_URLS: amqp://demo:demo@rabbitmq:5672/
      GATEWAY_AUTH_ALLOW_ANONYMOUS: "true"
      GATEWAY_CONFIG: /gateway.yaml
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["spool:/data"]
    configs:
      - {source: gateway, target: /gateway.yaml}
    cap_drop: [ALL]
    stop_grace_period: 30s # longer than the gateway's own 20s
    depends_on: [rabbitmq] # it need not be up: the gateway spools until it is

  rabbitmq:
    image: rabbitmq:4.2-management
    hostname: rabbitmq # the node's name, and so its data folder, comes from this
    ports: ["127.0.0.1:15672:15672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    configs:
      - {source: rabbitmq, target: /etc/rabbitmq/conf.d/20-demo.conf}
      - {source: definitions, target: /etc/rabbitmq/definitions.json}

configs:
  gateway:
    content: |
      callers:
        - {name: demo, admin: true, key_sha256: 2a97516c354b68848cdbd8f54a226a0a55b21ed138e207ad6c5cbb9c00aa5aea}
  rabbitmq:
    content: |
      load_definitions = /etc/rabbitmq/definitions.json
  definitions:
    content: |
      {
        "vhosts": [{"name": "/"}],
        "users": [{"name": "demo", "password": "demo", "tags": ["administrator"]}],
        "permissions": [{"user": "demo", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
        "queues": [{"name": "demo", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "quorum"}}]
      }

volumes:
  spool:
  rabbitmq:
