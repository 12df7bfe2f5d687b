openapi: 3.0.3
info:
  title: Spoolgate
  version: "1"
  description: |
    Publishes to RabbitMQ over HTTP, through a spool on the gateway's own disk.

    - **2xx**: the message is fsynced. It will be published at least once, or end in a status that says why not.
    - **4xx**: the request stored nothing.
    - **5xx, or no answer**: send it again with the same idempotency key. The first copy may have been stored.

    Durations are written `250ms`, `30s`, `2h`, `7d`, or as a number of seconds. Times are RFC 3339. Errors are
    RFC 9457 problems with a stable `code`; an unknown path gets `not_found` and a wrong method `method_not_allowed`.
servers:
  - url: http://127.0.0.1:8080
tags:
  - {name: publish, description: Hand messages over.}
  - {name: status, description: Find out what became of them.}
  - {name: dead letters, description: Replay or discard what was not delivered.}
  - {name: admin, description: "For callers with `admin: true`."}
  - {name: operate, description: "Probes, metrics and replicas."}
security:
  - bearer: []
  - basic: []
  - {} # with no callers configured, or with auth.allow_anonymous

paths:
  /v1/messages:
    post:
      tags: [publish]
      operationId: publishMessage
      summary: Publish one message
      description: The body is read as JSON whatever its `Content-Type`, so a plain `curl -d` works.
      parameters:
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Require"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/PartitionKey"
        - $ref: "#/components/parameters/Gzip"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Envelope"}
            examples:
              text:
                summary: Text, straight to a queue
                value: {routing_key: demo, body: hello}
              event:
                summary: JSON with headers and properties
                value:
                  exchange: orders
                  routing_key: order.created
                  body: {order: 17}
                  headers: {tenant: acme, attempt: 1, tags: [a, b]}
                  properties: {type: OrderCreated, correlation_id: c-17, priority: 3}
              keyed:
                summary: Safe to repeat, and in order with the other events of its order
                value: {exchange: orders, routing_key: order.paid, body: {order: 17}, idempotency_key: 17-paid, ordering_key: "17"}
              scheduled:
                summary: Sent in an hour, and worthless ten minutes later
                value: {routing_key: reminders, body: wake up, delay: 1h, ttl: 10m}
              binary:
                summary: Arbitrary bytes
                value: {routing_key: demo, body_base64: AAEC/w==, properties: {content_type: application/x-protobuf}}
      responses:
        "200": {$ref: "#/components/responses/Settled"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "429": {$ref: "#/components/responses/Limited"}
        "500": {$ref: "#/components/responses/Internal"}
        "502": {$ref: "#/components/responses/NotAcked"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      tags: [status]
      operationId: listMessages
      summary: List dead letters, or pending messages
      description: |
        Dead letters come in the order they settled, so passing each `next` as `after`, with `wait`, is a failure feed
        that can be resumed. Pending messages are a list of their own, in the order accepted, and take no `wait`.
        A call scans a bounded stretch: a page may be short or empty while `more` is true.
      parameters:
        - name: status
          in: query
          description: "`pending`, or one or both of `returned` and `failed`."
          schema: {type: string, default: "returned,failed"}
        - {name: reason, in: query, schema: {$ref: "#/components/schemas/ReasonCodes"}}
        - {name: exchange, in: query, schema: {type: string}}
        - {name: routing_key, in: query, schema: {type: string}}
        - {name: caller, in: query, schema: {type: string}}
        - {name: since, in: query, schema: {$ref: "#/components/schemas/Since"}}
        - {name: until, in: query, schema: {$ref: "#/components/schemas/Until"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: after, in: query, description: The `next` of an earlier page of this list., schema: {type: string}}
        - {name: wait, in: query, description: "How long to wait for a first match, up to 60 s.", schema: {type: string}}
        - $ref: "#/components/parameters/Replica"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Page"}
              example: {messages: [], next: d0, more: false}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/batch:
    post:
      tags: [publish]
      operationId: publishBatch
      summary: Publish up to 10,000 messages
      description: |
        All of the messages are stored, or none. After that each has an outcome of its own. The body is a JSON
        array unless `Content-Type` is `application/x-ndjson`.
      parameters:
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Require"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/PartitionKey"
        - $ref: "#/components/parameters/Gzip"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: array
              maxItems: 10000
              items: {$ref: "#/components/schemas/Envelope"}
            example:
              - {routing_key: demo, body: first}
              - {routing_key: demo, body: {n: 2}}
          application/x-ndjson:
            schema:
              type: string
              description: One envelope a line. Blank lines and CRLF line ends are fine.
            example: |
              {"routing_key":"demo","body":"first"}
              {"routing_key":"demo","body":{"n":2}}
      responses:
        "200": {$ref: "#/components/responses/BatchSettled"}
        "202":
          description: Every message is fsynced.
          content:
            application/json:
              schema:
                type: object
                required: [messages]
                additionalProperties: false
                properties:
                  messages:
                    type: array
                    description: In the order of the request.
                    items: {$ref: "#/components/schemas/Receipt"}
              example:
                messages:
                  - {id: 5e1c07a2-91d4-8b3f-8000-00000000002a, status: pending}
                  - {id: 5e1c07a2-91d4-8b3f-8000-00000000002b, status: pending}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "429": {$ref: "#/components/responses/Limited"}
        "500": {$ref: "#/components/responses/Internal"}
        "502": {$ref: "#/components/responses/BatchSettled"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/publish:
    post:
      tags: [publish]
      operationId: publishRaw
      summary: Publish the request body, byte for byte
      description: |
        The envelope's scalar fields and properties are query parameters here, and `header.NAME=value` sets a
        string header. `Content-Type` and `Content-Encoding` become the properties of those names; a compressed
        body stays compressed. CloudEvents' `ce-NAME` headers become `cloudEvents_NAME`. Apart from these, the trace
        context and `copy_headers`, no HTTP header reaches the message.
      parameters:
        - {name: exchange, in: query, schema: {$ref: "#/components/schemas/Exchange"}, example: orders}
        - {name: routing_key, in: query, schema: {$ref: "#/components/schemas/RoutingKey"}, example: order.created}
        - {name: mandatory, in: query, schema: {$ref: "#/components/schemas/Mandatory"}}
        - {name: idempotency_key, in: query, schema: {$ref: "#/components/schemas/Key"}}
        - {name: ordering_key, in: query, schema: {$ref: "#/components/schemas/Key"}}
        - {name: ordering_on_failure, in: query, schema: {$ref: "#/components/schemas/OnFailure"}}
        - {name: delay, in: query, schema: {$ref: "#/components/schemas/Duration"}}
        - {name: deliver_at, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: ttl, in: query, schema: {$ref: "#/components/schemas/Duration"}}
        - {name: content_type, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: content_encoding, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: delivery_mode, in: query, schema: {$ref: "#/components/schemas/DeliveryMode"}}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}}
        - {name: correlation_id, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: reply_to, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: expiration, in: query, schema: {$ref: "#/components/schemas/Expiration"}}
        - {name: message_id, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: timestamp, in: query, schema: {$ref: "#/components/schemas/Timestamp"}}
        - {name: type, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: user_id, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - {name: app_id, in: query, schema: {$ref: "#/components/schemas/ShortString"}}
        - name: headers
          in: query
          description: One `header.NAME=value` parameter for each AMQP header.
          style: form
          explode: true
          schema: {type: object, additionalProperties: {type: string}}
          example: {header.tenant: acme}
        - name: copy_headers
          in: query
          description: HTTP headers to copy into the message under the names as listed. Credentials and cookies are refused.
          schema: {type: string}
          example: X-Request-Id,X-Tenant
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Require"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/PartitionKey"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        description: Up to 16 MiB. An empty body is a message too.
        content:
          "*/*":
            schema: {type: string, format: binary}
            example: hello
      responses:
        "200": {$ref: "#/components/responses/Settled"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "429": {$ref: "#/components/responses/Limited"}
        "500": {$ref: "#/components/responses/Internal"}
        "502": {$ref: "#/components/responses/NotAcked"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/exchanges/{vhost}/{name}/publish:
    post:
      tags: [publish]
      operationId: publishAsManagement
      summary: Publish as with RabbitMQ's management API
      description: |
        Spools the message, waits up to 5 s, and answers as RabbitMQ 4 does. Messages default to persistent. A message
        whose bad outcome is reported here is neither retried nor kept.
      parameters:
        - {name: vhost, in: path, required: true, description: The gateway's vhost., schema: {type: string}, example: /}
        - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Exchange"}, example: amq.default}
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/PartitionKey"
        - $ref: "#/components/parameters/Gzip"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ManagementPublish"}
            example: {properties: {}, routing_key: demo, payload: hello, payload_encoding: string}
      responses:
        "200":
          description: Whether a queue took the message.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Routed"}
              example: {routed: true}
        "202":
          description: No outcome in time. The message is fsynced and will be published.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Routed"}
              example: {routed: null, id: 5e1c07a2-91d4-8b3f-8000-00000000002a, status: pending}
        "4XX": {$ref: "#/components/responses/ManagementError"}
        "5XX": {$ref: "#/components/responses/ManagementError"}

  /v1/messages/lookup:
    post:
      tags: [status]
      operationId: lookUpMessages
      summary: Read up to 1,000 statuses, by ID or by idempotency key
      parameters:
        - $ref: "#/components/parameters/PartitionKey"
        - $ref: "#/components/parameters/Gzip"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Lookup"}
            example: {idempotency_keys: [17-paid]}
      responses:
        "200":
          description: In the order asked, with `null` for each one not known.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Found"}
              example: {messages: [null]}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/{id}:
    get:
      tags: [status]
      operationId: getStatus
      summary: Read a message's status
      parameters:
        - $ref: "#/components/parameters/ID"
        - $ref: "#/components/parameters/Wait"
      responses:
        "200":
          description: The status now. A final status survives a crash, and only a replay changes it.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
              examples:
                pending: {$ref: "#/components/examples/Pending"}
                acked: {$ref: "#/components/examples/Acked"}
                returned: {$ref: "#/components/examples/Returned"}
                failed: {$ref: "#/components/examples/Failed"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [dead letters]
      operationId: discardMessage
      summary: Drop a dead letter's body, and keep its status
      description: It may be repeated.
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": {$ref: "#/components/responses/Amended"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/{id}/envelope:
    get:
      tags: [status]
      operationId: getEnvelope
      summary: Read a pending message or a dead letter
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200":
          description: The message in a form that can be posted again, without its keys and scheduling.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Envelope"}
              example: {exchange: "", routing_key: demo, body: hello, properties: {content_type: text/plain}, mandatory: true}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/{id}/cancel:
    post:
      tags: [status]
      operationId: cancelMessage
      summary: Withdraw a pending message
      description: It becomes a dead letter with the reason `cancelled`. The call may be repeated.
      parameters:
        - $ref: "#/components/parameters/ID"
      responses:
        "200": {$ref: "#/components/responses/Amended"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/{id}/replay:
    post:
      tags: [dead letters]
      operationId: replayMessage
      summary: Make a dead letter pending again
      description: It keeps its ID, and gets fresh attempts and a fresh `ttl`.
      parameters:
        - $ref: "#/components/parameters/ID"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Replay"}
            example: {to: {routing_key: order.created}}
      responses:
        "200": {$ref: "#/components/responses/Amended"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/Gone"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/dead-letters/replay:
    post:
      tags: [dead letters]
      operationId: replayDeadLetters
      summary: Replay the dead letters that match
      description: |
        Works in order through what was dead at the call, and goes on if the client leaves. It passes over cancelled
        messages unless `reason` names them.
      parameters:
        - $ref: "#/components/parameters/Replica"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Bulk"}
            example: {reason: no_route, routing_key: order.craeted, to: {routing_key: order.created}}
      responses:
        "200": {$ref: "#/components/responses/Matched"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/dead-letters/discard:
    post:
      tags: [dead letters]
      operationId: discardDeadLetters
      summary: Discard the dead letters that match
      description: As the bulk replay, without `to`.
      parameters:
        - $ref: "#/components/parameters/Replica"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Bulk"}
            example: {all: true, dry_run: true}
      responses:
        "200": {$ref: "#/components/responses/Matched"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/overview:
    get:
      tags: [admin]
      operationId: getOverview
      summary: The state of one replica
      parameters:
        - $ref: "#/components/parameters/Replica"
      responses:
        "200":
          description: What waits, what has failed, and why.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Overview"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/admin/pause:
    post:
      tags: [admin]
      operationId: pause
      summary: Stop publishing, in whole or in part
      description: Intake goes on, and the pause survives a restart. With no scope, in the body or the query, it covers everything.
      parameters:
        - $ref: "#/components/parameters/Replica"
        - $ref: "#/components/parameters/PausedExchange"
        - $ref: "#/components/parameters/PausedRoutingKey"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Destination"}
            example: {exchange: orders}
      responses:
        "200": {$ref: "#/components/responses/Pauses"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/admin/resume:
    post:
      tags: [admin]
      operationId: resume
      summary: Lift a pause
      parameters:
        - $ref: "#/components/parameters/Replica"
        - $ref: "#/components/parameters/PausedExchange"
        - $ref: "#/components/parameters/PausedRoutingKey"
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Destination"}
            example: {exchange: orders}
      responses:
        "200": {$ref: "#/components/responses/Pauses"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/admin/drain:
    post:
      tags: [admin]
      operationId: drain
      summary: Stop intake
      description: Publishing goes on. A restart ends the drain.
      parameters:
        - $ref: "#/components/parameters/Replica"
      responses:
        "200": {$ref: "#/components/responses/Drain"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      tags: [admin]
      operationId: undrain
      summary: Take messages again
      parameters:
        - $ref: "#/components/parameters/Replica"
      responses:
        "200": {$ref: "#/components/responses/Drain"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/admin/backup:
    get:
      tags: [admin]
      operationId: getBackup
      summary: Download a consistent copy of the spool
      parameters:
        - $ref: "#/components/parameters/Replica"
      responses:
        "200":
          description: The spool's file.
          content:
            application/octet-stream: {}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/subscriptions/{name}/dead-letters:
    get:
      tags: [admin]
      operationId: peek
      summary: Peek at a subscription's dead-letter queue
      description: The messages stay in the queue. It answers 409 during another peek or redrive, and 503 without a broker.
      parameters:
        - $ref: "#/components/parameters/Subscription"
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
      responses:
        "200":
          description: The oldest dead letters. The list ends early once their bodies come to 8 MiB.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Peeked"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/subscriptions/{name}/redrive:
    post:
      tags: [admin]
      operationId: redrive
      summary: Move a subscription's dead letters back to its queue
      description: Oldest first, with fresh attempts. It covers those that are there at the call, and goes on if the client leaves.
      parameters:
        - $ref: "#/components/parameters/Subscription"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                limit: {type: integer, minimum: 1}
      responses:
        "200":
          description: The broker has confirmed each in the queue.
          content:
            application/json:
              schema:
                type: object
                required: [moved]
                additionalProperties: false
                properties:
                  moved: {$ref: "#/components/schemas/Count"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/replicas:
    get:
      tags: [operate]
      operationId: getReplicas
      summary: Name the replicas
      responses:
        "200":
          description: The values that `replica` takes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Replicas"}
              example: {self: gateway-0, replicas: [{name: gateway-0, key_owner: true}]}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/cluster/hello:
    post:
      tags: [operate]
      operationId: sayHello
      summary: Compare cluster settings
      description: For the other replicas only.
      security: [{peer: []}]
      responses:
        "200":
          description: This replica's view.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Hello"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /console:
    get:
      tags: [operate]
      operationId: getConsole
      summary: The operator's page
      description: It holds no data, and reads this API with the key that it is given.
      security: []
      responses:
        "200":
          description: The page.
          content:
            text/html: {}
        "403": {$ref: "#/components/responses/Forbidden"}

  /healthz:
    get:
      tags: [operate]
      operationId: getHealth
      summary: Liveness probe
      security: []
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /readyz:
    get:
      tags: [operate]
      operationId: getReadiness
      summary: Readiness probe
      security: []
      description: |
        Unready while starting, stopping or draining, and when the spool is broken. A broker outage or a full spool
        leaves the gateway ready, so that it stays in its load balancer.
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      tags: [operate]
      operationId: getMetrics
      summary: Prometheus metrics
      description: Needs an admin, except on `metrics.listen`.
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              example: |
                # TYPE gateway_messages_pending gauge
                gateway_messages_pending 0
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /openapi.yaml:
    get:
      tags: [operate]
      operationId: getOpenAPI
      summary: This document
      security: []
      responses:
        "200":
          description: The description of the API that this gateway serves.
          content:
            application/yaml: {}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A caller's key.}
    basic: {type: http, scheme: basic, description: A caller's name and key.}
    peer: {type: apiKey, in: header, name: X-Gateway-Peer-Signature, description: Made with the cluster's secret.}

  headers:
    Location:
      required: true
      description: Where to read the message's status.
      schema: {type: string}
      example: /v1/messages/5e1c07a2-91d4-8b3f-8000-00000000002a
    RetryAfter:
      required: true
      description: Seconds to wait before trying again.
      schema: {type: integer, minimum: 1}

  parameters:
    ID: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    Replica:
      name: replica
      in: query
      description: The replica to ask. Required when there are peers.
      schema: {type: string}
    PausedExchange: {name: exchange, in: query, schema: {type: string}}
    PausedRoutingKey: {name: routing_key, in: query, description: Needs `exchange`., schema: {type: string}}
    Subscription: {name: name, in: path, required: true, schema: {type: string}}
    Require:
      name: require
      in: query
      description: Answer 502 instead of 200 if a message ends `returned` or `failed`. Needs `wait`.
      schema: {type: string, enum: [acked]}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: As `idempotency_key`. In a batch, `K` gives each item without a key the key `K:index`, from 0.
      schema: {$ref: "#/components/schemas/Key"}
      example: 17-paid
    PartitionKey:
      name: Partition-Key
      in: header
      description: Spreads a caller's keys over the replicas. Keys are scoped to the caller and this value.
      schema: {$ref: "#/components/schemas/ShortString"}
    Wait:
      name: wait
      in: query
      description: |
        Answer 200 as soon as every status is final. If this much time passes first, answer as without it.
        60 s at most.
      schema: {type: string}
      example: 5s
    Gzip:
      name: Content-Encoding
      in: header
      description: Compression of the request. The 64 MiB limit applies after decompression.
      schema: {type: string, enum: [gzip, identity]}
    Traceparent:
      name: traceparent
      in: header
      description: W3C trace context. The trace goes on in the message's `traceparent` header.
      schema: {type: string}
      example: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
    Tracestate:
      name: tracestate
      in: header
      description: Passed on with `traceparent`.
      schema: {type: string}

  schemas:
    Envelope:
      type: object
      description: |
        A message, with exactly one of `body` and `body_base64`. An optional field set to `null` is absent. An
        unknown field is refused. Headers and properties together may take 64 KiB once encoded for AMQP.
      additionalProperties: false
      properties:
        exchange: {$ref: "#/components/schemas/Exchange"}
        routing_key: {$ref: "#/components/schemas/RoutingKey"}
        body:
          nullable: true
          description: |
            A string is sent as its UTF-8 bytes, by default as `text/plain`. Any other value, `null` too, is sent
            exactly as the request spells it, by default as `application/json`. Up to 16 MiB.
        body_base64: {type: string, format: byte, description: "The body's bytes, in base64."}
        headers:
          type: object
          additionalProperties: true
          description: |
            Values keep their types: string, int64, double, boolean, null, array and table. Up to 1,024 values,
            16 deep. `CC` and `BCC` must be arrays of routing keys. `x-gateway-id` is always set to the message's ID.
            `[]` counts as an empty object.
        properties: {$ref: "#/components/schemas/Properties"}
        mandatory: {$ref: "#/components/schemas/Mandatory"}
        idempotency_key:
          allOf: [{$ref: "#/components/schemas/Key"}]
          description: A repeat stores nothing, and gets the first ID. With another destination or body it gets 422.
        ordering_key:
          allOf: [{$ref: "#/components/schemas/Key"}]
          description: A caller's messages with one key go out one at a time, in the order accepted. Not with a delay.
        ordering_on_failure: {$ref: "#/components/schemas/OnFailure"}
        delay:
          allOf: [{$ref: "#/components/schemas/Duration"}]
          description: How long to hold the message in the spool, up to 365 days.
        deliver_at:
          allOf: [{$ref: "#/components/schemas/Time"}]
          description: Instead of `delay`.
        ttl:
          allOf: [{$ref: "#/components/schemas/Duration"}]
          description: |
            Counts from when the message is due. If it runs out in the spool the message fails as `expired`; otherwise
            what is left becomes the AMQP expiration. Not with the `expiration` property.

    Properties:
      type: object
      description: AMQP basic properties. `[]` counts as an empty object.
      additionalProperties: false
      properties:
        content_type: {$ref: "#/components/schemas/ShortString"}
        content_encoding: {$ref: "#/components/schemas/ShortString"}
        delivery_mode: {$ref: "#/components/schemas/DeliveryMode"}
        priority: {$ref: "#/components/schemas/Priority"}
        correlation_id: {$ref: "#/components/schemas/ShortString"}
        reply_to: {$ref: "#/components/schemas/ShortString"}
        expiration: {$ref: "#/components/schemas/Expiration"}
        message_id: {type: string, maxLength: 255, description: Defaults to the message's ID.}
        timestamp: {$ref: "#/components/schemas/Timestamp"}
        type: {$ref: "#/components/schemas/ShortString"}
        user_id: {type: string, maxLength: 255, description: RabbitMQ refuses any name but that of the gateway's login.}
        app_id: {$ref: "#/components/schemas/ShortString"}

    Exchange:
      type: string
      maxLength: 255
      description: Omitted, empty or `amq.default`, it is the default exchange.
    RoutingKey:
      type: string
      maxLength: 255
      description: Required with the default exchange, where it is the name of a queue.
    Mandatory:
      type: boolean
      default: true
      description: With `false`, RabbitMQ drops a message that no queue takes, and it ends `acked` instead of `returned`.
    Key: {type: string, minLength: 1, maxLength: 255}
    OnFailure:
      type: string
      enum: [release, hold]
      default: release
      description: With `hold`, a dead letter blocks its ordering key until it is replayed or discarded.
    Duration:
      anyOf:
        - {type: string, example: 30s}
        - {type: number, minimum: 0, description: Seconds.}
    Time: {type: string, format: date-time}
    Count: {type: integer, format: int64, minimum: 0}
    ShortString: {type: string, maxLength: 255, description: Up to 255 bytes of UTF-8.}
    DeliveryMode: {type: integer, enum: [1, 2], default: 2, description: 1 is transient and 2 is persistent.}
    Priority: {type: integer, minimum: 0, maximum: 255}
    Expiration:
      description: Milliseconds that the message may wait in a queue.
      anyOf:
        - {type: integer, format: int64, minimum: 0, maximum: 315360000000}
        - {type: string, pattern: "^[0-9]+$"}
    Timestamp:
      description: Unix seconds, or RFC 3339.
      anyOf:
        - {type: integer, format: int64, minimum: 0}
        - {type: string, format: date-time}

    ID:
      type: string
      description: Opaque, in the form of a UUID, and never issued twice.
      pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
      example: 5e1c07a2-91d4-8b3f-8000-00000000002a

    State:
      type: string
      enum: [pending, acked, returned, failed]
      description: |
        - `pending`: in the spool and not settled yet.
        - `acked`: RabbitMQ confirmed it and did not return it.
        - `returned`: no queue took it.
        - `failed`: RabbitMQ refused it for good, it ran out of retries or time, it was cancelled, or it is damaged.

    Duplicate:
      type: boolean
      description: Present and true in the answer to a publish that repeats an idempotency key.

    Receipt:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/ID"}
        status: {$ref: "#/components/schemas/State"}
        duplicate: {$ref: "#/components/schemas/Duplicate"}

    Status:
      type: object
      required: [id, status, exchange, routing_key, attempts, maybe_duplicated, accepted_at]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/ID"}
        status: {$ref: "#/components/schemas/State"}
        duplicate: {$ref: "#/components/schemas/Duplicate"}
        exchange: {type: string}
        routing_key: {type: string}
        caller: {type: string, description: Absent for an anonymous one.}
        idempotency_key: {type: string}
        attempts: {type: integer, minimum: 0, description: An unreachable or blocked broker uses up none.}
        maybe_duplicated:
          type: boolean
          description: |
            Another attempt may have reached a queue, through a lost confirm, a nack or a crash. Copies have the
            same `x-gateway-id`. It can be true needlessly; `false` is certain.
        accepted_at: {type: string, format: date-time}
        deliver_at: {type: string, format: date-time, description: When a delayed message is due.}
        settled_at: {type: string, format: date-time, description: Absent while pending.}
        reason: {$ref: "#/components/schemas/Reason"}

    Reason:
      type: object
      description: What a pending message waits for, where that is known, or why a settled one was not delivered.
      required: [code]
      additionalProperties: false
      properties:
        code:
          type: string
          enum:
            - broker_unreachable
            - broker_blocked
            - destination_stalled
            - topology_conflict
            - nacked
            - delayed
            - ordered_behind
            - paused
            - no_route
            - exchange_not_found
            - access_refused
            - invalid_message
            - expired
            - cancelled
            - corrupt
        amqp_code: {type: integer, description: "RabbitMQ's reply code, if it gave one."}
        text: {type: string, description: "The cause, in RabbitMQ's words where it gave any."}
        hint: {type: string, description: What to check.}

    Lookup:
      type: object
      description: One of the two lists.
      additionalProperties: false
      properties:
        ids: {type: array, maxItems: 1000, items: {type: string}}
        idempotency_keys: {type: array, maxItems: 1000, items: {type: string}}

    Found:
      type: object
      required: [messages]
      additionalProperties: false
      properties:
        messages: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/Status"}]}}

    Page:
      type: object
      required: [messages, next, more]
      additionalProperties: false
      properties:
        messages: {type: array, items: {$ref: "#/components/schemas/Status"}}
        next: {type: string, description: "Opaque. Pass it as `after`, also when the page is empty."}
        more: {type: boolean, description: "The list goes on beyond this page."}

    ReasonCodes: {type: string, description: "Reason codes, with commas between.", example: "no_route,expired"}
    Since: {type: string, format: date-time, description: "Settled, or if pending accepted, at or after this time."}
    Until: {type: string, format: date-time, description: "Settled, or if pending accepted, before this time."}

    Destination:
      type: object
      additionalProperties: false
      properties:
        exchange: {$ref: "#/components/schemas/ShortString"}
        routing_key: {$ref: "#/components/schemas/ShortString"}

    Replay:
      type: object
      description: What `to` leaves out stays as it was.
      additionalProperties: false
      properties:
        to: {$ref: "#/components/schemas/Destination"}

    Bulk:
      type: object
      additionalProperties: false
      properties:
        all: {type: boolean, description: "Must be true if there is no filter."}
        status: {type: string, description: "One or both of `returned` and `failed`."}
        reason: {$ref: "#/components/schemas/ReasonCodes"}
        exchange: {type: string}
        routing_key: {type: string}
        caller: {type: string}
        since: {$ref: "#/components/schemas/Since"}
        until: {$ref: "#/components/schemas/Until"}
        limit: {type: integer, minimum: 1}
        to: {$ref: "#/components/schemas/Destination"}
        dry_run: {type: boolean, description: "Count, and change nothing."}

    Pause:
      type: object
      required: [since]
      additionalProperties: false
      properties:
        exchange: {type: string, description: "Absent if everything is paused."}
        routing_key: {type: string, description: "Absent if the whole exchange is."}
        since: {$ref: "#/components/schemas/Time"}

    Overview:
      type: object
      required:
        [replica, version, vhost, started_at, problems,
         spool, brokers, pauses, draining, safe_to_remove, pending, dead, jobs, subscriptions]
      additionalProperties: false
      properties:
        replica: {type: string}
        version: {type: string}
        vhost: {type: string}
        started_at: {$ref: "#/components/schemas/Time"}
        problems: {type: array, items: {type: string}, description: "What needs attention, in sentences."}
        spool: {$ref: "#/components/schemas/Spool"}
        brokers: {type: array, items: {$ref: "#/components/schemas/Broker"}}
        pauses: {type: array, items: {$ref: "#/components/schemas/Pause"}}
        draining: {type: boolean}
        safe_to_remove: {type: boolean, description: "Draining, and nothing is pending or dead."}
        pending: {$ref: "#/components/schemas/Census"}
        dead: {$ref: "#/components/schemas/Census"}
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        subscriptions: {type: array, items: {$ref: "#/components/schemas/Subscription"}}

    Subscription:
      type: object
      description: The totals are this replica's, and count from `started_at`. A depth is null while the broker does not tell it.
      required:
        [name, queue, dead_letter_queue, endpoint, state, since, in_flight, ready, dead_letters,
         handled_total, retried_total, dead_lettered_total, duplicates_total]
      additionalProperties: false
      properties:
        name: {type: string}
        queue: {type: string}
        dead_letter_queue: {type: string}
        endpoint: {type: string, description: The scheme and host of its URL.}
        state:
          type: string
          enum: [starting, running, paused, down]
          description: "`paused` if the endpoint cannot be reached, and `down` if the broker or a queue cannot."
        since: {$ref: "#/components/schemas/Time"}
        error: {type: string}
        in_flight: {$ref: "#/components/schemas/Count"}
        ready: {type: integer, nullable: true}
        dead_letters: {type: integer, nullable: true}
        handled_total: {$ref: "#/components/schemas/Count"}
        retried_total: {$ref: "#/components/schemas/Count"}
        dead_lettered_total: {$ref: "#/components/schemas/Count"}
        duplicates_total: {$ref: "#/components/schemas/Count"}

    Peeked:
      type: object
      required: [total, messages]
      additionalProperties: false
      properties:
        total: {$ref: "#/components/schemas/Count"}
        messages:
          type: array
          items:
            type: object
            required: [attempts, envelope]
            additionalProperties: false
            properties:
              id: {type: string}
              attempts: {$ref: "#/components/schemas/Count"}
              error: {type: string, description: Why the last attempt failed.}
              failed_at: {$ref: "#/components/schemas/Time"}
              envelope: {$ref: "#/components/schemas/Envelope"}

    Spool:
      type: object
      description: The two totals count from `started_at`.
      required:
        [pending, dead_letters, used_bytes, max_bytes, pending_bytes,
         dead_letter_bytes, key_bytes, receipt_bytes, oldest_pending_seconds, seconds_until_full, accepted_total, settled_total]
      additionalProperties: false
      properties:
        pending: {$ref: "#/components/schemas/Count"}
        dead_letters: {$ref: "#/components/schemas/Count"}
        used_bytes: {$ref: "#/components/schemas/Count"}
        max_bytes: {$ref: "#/components/schemas/Count"}
        pending_bytes: {$ref: "#/components/schemas/Count"}
        dead_letter_bytes: {$ref: "#/components/schemas/Count"}
        key_bytes: {$ref: "#/components/schemas/Count"}
        receipt_bytes: {$ref: "#/components/schemas/Count"}
        oldest_pending_seconds: {type: number}
        seconds_until_full: {type: number, nullable: true, description: Null unless the spool is growing.}
        accepted_total: {$ref: "#/components/schemas/Count"}
        settled_total: {$ref: "#/components/schemas/Count"}

    Broker:
      type: object
      required: [address, state, since, connections, error]
      additionalProperties: false
      properties:
        address: {type: string}
        state: {type: string, enum: [connected, blocked, down]}
        since: {$ref: "#/components/schemas/Time"}
        connections: {$ref: "#/components/schemas/Count"}
        error: {type: string, description: Empty while it is connected.}
        hint: {type: string}

    Census:
      type: object
      description: The largest groups of messages.
      required: [groups, estimated]
      additionalProperties: false
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        estimated: {type: boolean, description: "The counts come from a sample."}

    Group:
      type: object
      required: [count, status, caller, exchange, routing_key, since]
      additionalProperties: false
      properties:
        count: {$ref: "#/components/schemas/Count"}
        status: {$ref: "#/components/schemas/State"}
        caller: {type: string}
        exchange: {type: string}
        routing_key: {type: string}
        reason: {$ref: "#/components/schemas/Reason"}
        since: {$ref: "#/components/schemas/Time"}

    Job:
      type: object
      description: A bulk action under way.
      required: [action, started_at, total, scanned, matched]
      additionalProperties: false
      properties:
        action: {type: string, enum: [replay, discard]}
        started_at: {$ref: "#/components/schemas/Time"}
        total: {$ref: "#/components/schemas/Count"}
        scanned: {$ref: "#/components/schemas/Count"}
        matched: {$ref: "#/components/schemas/Count"}

    Replicas:
      type: object
      required: [self, replicas]
      additionalProperties: false
      properties:
        self: {type: string}
        replicas: {type: array, items: {$ref: "#/components/schemas/Replica"}}

    Replica:
      type: object
      required: [name, key_owner]
      additionalProperties: false
      properties:
        name: {type: string}
        key_owner: {type: boolean}

    Hello:
      type: object
      required: [key_owners]
      additionalProperties: false
      properties:
        key_owners: {type: string}
        trouble: {type: string, description: "Why it refuses keyed work."}

    ManagementPublish:
      type: object
      required: [properties, routing_key, payload, payload_encoding]
      properties:
        properties: {type: object, description: "AMQP properties, and `headers`. Unknown names are passed over."}
        routing_key: {type: string}
        payload: {type: string}
        payload_encoding: {type: string, enum: [string, base64]}

    Routed:
      type: object
      required: [routed]
      additionalProperties: false
      properties:
        routed: {type: boolean, nullable: true}
        id: {$ref: "#/components/schemas/ID"}
        status: {type: string, enum: [pending]}

    Problem:
      type: object
      required: [type, title, status, code]
      additionalProperties: false
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          description: Stable; branch on this and not on the text.
          enum:
            - invalid_request
            - unauthorized
            - forbidden
            - not_found
            - method_not_allowed
            - request_timeout
            - conflict
            - gone
            - too_large
            - unsupported_encoding
            - idempotency_conflict
            - rate_limited
            - share_exceeded
            - internal
            - draining
            - replica_unreachable
            - key_owners_differ
            - overloaded
            - spool_full
            - unavailable
        detail: {type: string}
        errors:
          type: array
          items:
            type: object
            required: [pointer, detail]
            additionalProperties: false
            properties:
              pointer: {type: string, description: "A JSON Pointer to the field; in a batch it starts with the item's index."}
              parameter: {type: string, description: "The query parameter or HTTP header at fault, if it was one."}
              detail: {type: string}
              id: {type: string, description: The message that an idempotency key was first used for.}

  examples:
    Pending:
      summary: Waiting for the broker
      value:
        id: 5e1c07a2-91d4-8b3f-8000-00000000002a
        status: pending
        exchange: orders
        routing_key: order.created
        attempts: 0
        maybe_duplicated: false
        accepted_at: "2027-01-02T10:00:00.120Z"
        reason: {code: broker_unreachable, text: "dial tcp 127.0.0.1:5672: connect: connection refused"}
    Acked:
      summary: Confirmed by RabbitMQ
      value:
        id: 5e1c07a2-91d4-8b3f-8000-00000000002a
        status: acked
        exchange: orders
        routing_key: order.created
        attempts: 1
        maybe_duplicated: false
        accepted_at: "2027-01-02T10:00:00.120Z"
        settled_at: "2027-01-02T10:00:00.123Z"
    Returned:
      summary: No queue is bound to the routing key
      value:
        id: 5e1c07a2-91d4-8b3f-8000-00000000002b
        status: returned
        exchange: orders
        routing_key: order.craeted
        attempts: 1
        maybe_duplicated: false
        accepted_at: "2027-01-02T10:00:00.120Z"
        settled_at: "2027-01-02T10:00:00.122Z"
        reason: {code: no_route, amqp_code: 312, text: NO_ROUTE, hint: Check the routing key and the exchange's bindings.}
    Failed:
      summary: The exchange does not exist
      value:
        id: 5e1c07a2-91d4-8b3f-8000-00000000002c
        status: failed
        exchange: odrers
        routing_key: order.created
        attempts: 1
        maybe_duplicated: false
        accepted_at: "2027-01-02T10:00:00.120Z"
        settled_at: "2027-01-02T10:00:00.124Z"
        reason:
          code: exchange_not_found
          amqp_code: 404
          text: NOT_FOUND - no exchange 'odrers' in vhost '/'
          hint: Check the exchange's name and the vhost.

  responses:
    OK:
      description: All is well.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [ok]}
          example: {status: ok}
    Accepted:
      description: The message is fsynced, or was by an earlier request with its idempotency key.
      headers:
        Location: {$ref: "#/components/headers/Location"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Receipt"}
          example: {id: 5e1c07a2-91d4-8b3f-8000-00000000002a, status: pending}
    Settled:
      description: With `wait`, the message settled in time. Read `status`; it need not be `acked`.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
          examples:
            acked: {$ref: "#/components/examples/Acked"}
            returned: {$ref: "#/components/examples/Returned"}
            failed: {$ref: "#/components/examples/Failed"}
    NotAcked:
      description: With `require=acked`, the message ended `returned` or `failed`. It is kept as a dead letter.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
          examples:
            returned: {$ref: "#/components/examples/Returned"}
    BatchSettled:
      description: |
        With `wait`, every message settled in time; they are in the order of the request. Read each `status`. With
        `require=acked` the code is 502 unless all are `acked`.
      content:
        application/json:
          schema:
            type: object
            required: [messages]
            additionalProperties: false
            properties:
              messages: {type: array, items: {$ref: "#/components/schemas/Status"}}
    Amended:
      description: The status after the change, which is fsynced.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    Matched:
      description: How many dead letters were changed, or would be.
      content:
        application/json:
          schema:
            type: object
            required: [matched]
            additionalProperties: false
            properties:
              matched: {$ref: "#/components/schemas/Count"}
              dry_run: {type: boolean}
          example: {matched: 12}
    Pauses:
      description: The pauses now in force.
      content:
        application/json:
          schema:
            type: object
            required: [pauses]
            additionalProperties: false
            properties:
              pauses: {type: array, items: {$ref: "#/components/schemas/Pause"}}
          example: {pauses: [{exchange: orders, since: "2027-01-02T10:00:00Z"}]}
    Drain:
      description: Whether intake is stopped, and whether nothing is left pending or dead.
      content:
        application/json:
          schema:
            type: object
            required: [draining, safe_to_remove]
            additionalProperties: false
            properties:
              draining: {type: boolean}
              safe_to_remove: {type: boolean}
          example: {draining: true, safe_to_remove: false}
    ManagementError:
      description: |
        An error in RabbitMQ's form. `error` is `bad_request`, `not_authorized` or a problem's `code`. 429 and 503
        carry `Retry-After`.
      content:
        application/json:
          schema:
            type: object
            required: [error, reason]
            additionalProperties: false
            properties:
              error: {type: string}
              reason: {type: string}
          example: {error: not_found, reason: exchange_not_found}
    Unauthorized:
      description: "`unauthorized`: the key is missing or wrong."
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Unauthorized, status: 401, code: unauthorized}
    Conflict:
      description: "`conflict`: the present state does not allow it, such as a cancel of a message in flight."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Conflict, status: 409, code: conflict}
    KeyReused:
      description: "`idempotency_conflict`: a key was first used for another destination or body. `errors` has the first IDs."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Unprocessable Entity, status: 422, code: idempotency_conflict}
    Limited:
      description: |
        - `rate_limited`: the caller is over its messages a second.
        - `share_exceeded`: the caller has filled its share of the spool.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Too Many Requests, status: 429, code: rate_limited}
    InvalidRequest:
      description: "`invalid_request`: the request is malformed, or RabbitMQ would refuse it. `errors` names the fields."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            type: about:blank
            title: Bad Request
            status: 400
            code: invalid_request
            errors: [{pointer: /17/properties/priority, detail: must be an integer from 0 to 255}]
    Forbidden:
      description: |
        `forbidden`: the caller may not publish there or is not an admin, a browser sent a cross-site request, or a
        gateway without keys got a foreign `Host` name.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Forbidden, status: 403, code: forbidden}
    NotFound:
      description: "`not_found`: the ID was never issued to this caller."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Not Found, status: 404, code: not_found}
    RequestTimeout:
      description: "`request_timeout`: the request body came too slowly."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Request Timeout, status: 408, code: request_timeout}
    Gone:
      description: "`gone`: the status is past retention, or the body that was asked for is no longer kept."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Gone, status: 410, code: gone}
    TooLarge:
      description: "`too_large`: a message body over 16 MiB, a request over 64 MiB, or a batch of over 10,000."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Request Entity Too Large, status: 413, code: too_large}
    UnsupportedEncoding:
      description: "`unsupported_encoding`: a `Content-Encoding` other than gzip."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Unsupported Media Type, status: 415, code: unsupported_encoding}
    Internal:
      description: "`internal`: a fault in the gateway or its disk. A publish may or may not have been stored."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Internal Server Error, status: 500, code: internal}
    Unavailable:
      description: |
        - `overloaded`: too many request bytes are in memory at once.
        - `spool_full`: the spool or its disk has no room; `detail` says what fills it.
        - `draining`: an operator has stopped intake.
        - `replica_unreachable`: the replica that has the message or the key does not answer.
        - `key_owners_differ`: the replicas disagree on who has which keys, so keyed work is refused.
        - `unavailable`: the gateway is starting or stopping, or its spool is broken.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Service Unavailable, status: 503, code: spool_full}
