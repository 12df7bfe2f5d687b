openapi: 3.0.3
info:
  title: Spoolgate
  version: "1"
  description: |
    Publishes to RabbitMQ over HTTP, through a spool on the gateway's own disk.

    - **2xx**: the message is fsynced. It will be published at least once, or end in a status that says why not.
    - **4xx**: the request stored nothing.
    - **5xx, or no answer**: send it again. The first copy may have been stored.

    Durations are written `250ms`, `30s`, `2h`, `7d`, or as a number of seconds. Times are RFC 3339. Errors are
    RFC 9457 problems with a stable `code`; an unknown path gets `not_found` and a wrong method `method_not_allowed`.
servers:
  - url: http://127.0.0.1:8080
tags:
  - {name: publish, description: Hand messages over.}
  - {name: status, description: Find out what became of them.}
  - {name: operate, description: Probes and metrics.}

paths:
  /v1/messages:
    post:
      tags: [publish]
      operationId: publishMessage
      summary: Publish one message
      description: The body is read as JSON whatever its `Content-Type`, so a plain `curl -d` works.
      parameters:
        - $ref: "#/components/parameters/Wait"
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
              binary:
                summary: Arbitrary bytes
                value: {routing_key: demo, body_base64: AAEC/w==, properties: {content_type: application/x-protobuf}}
      responses:
        "200": {$ref: "#/components/responses/Settled"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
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
        "200":
          description: With `wait`, every message settled in time. Read each `status`; not all need be `acked`.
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
                    items: {$ref: "#/components/schemas/Status"}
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
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/UnsupportedEncoding"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/publish:
    post:
      tags: [publish]
      operationId: publishRaw
      summary: Publish the request body, byte for byte
      description: |
        The envelope's scalar fields and properties are query parameters here, and `header.NAME=value` sets a
        string header. `Content-Type` and `Content-Encoding` become the properties of those names; a compressed
        body stays compressed. Apart from these and the trace context, no HTTP header reaches the message.
      parameters:
        - {name: exchange, in: query, schema: {$ref: "#/components/schemas/Exchange"}, example: orders}
        - {name: routing_key, in: query, schema: {$ref: "#/components/schemas/RoutingKey"}, example: order.created}
        - {name: mandatory, in: query, schema: {$ref: "#/components/schemas/Mandatory"}}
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
        - $ref: "#/components/parameters/Wait"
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
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/RequestTimeout"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/messages/{id}:
    get:
      tags: [status]
      operationId: getStatus
      summary: Read a message's status
      parameters:
        - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200":
          description: The status now. A final status does not change, also after a crash.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
              examples:
                pending: {$ref: "#/components/examples/Pending"}
                acked: {$ref: "#/components/examples/Acked"}
                returned: {$ref: "#/components/examples/Returned"}
                failed: {$ref: "#/components/examples/Failed"}
        "400": {$ref: "#/components/responses/InvalidRequest"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/Gone"}
        "500": {$ref: "#/components/responses/Internal"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /healthz:
    get:
      tags: [operate]
      operationId: getHealth
      summary: Liveness probe
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /readyz:
    get:
      tags: [operate]
      operationId: getReadiness
      summary: Readiness probe
      description: |
        Unready while starting or stopping, and when the spool is broken. A broker outage or a full spool leaves
        the gateway ready, so that it stays in its load balancer.
      responses:
        "200": {$ref: "#/components/responses/OK"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      tags: [operate]
      operationId: getMetrics
      summary: Prometheus metrics
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              example: |
                # TYPE gateway_messages_pending gauge
                gateway_messages_pending 0
        "403": {$ref: "#/components/responses/Forbidden"}

  /openapi.yaml:
    get:
      tags: [operate]
      operationId: getOpenAPI
      summary: This document
      responses:
        "200":
          description: The description of the API that this gateway serves.
          content:
            application/yaml: {}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  parameters:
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
        - `failed`: RabbitMQ refused it for good, it ran out of retries, or its record is damaged.

    Receipt:
      type: object
      required: [id, status]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/ID"}
        status: {$ref: "#/components/schemas/State"}

    Status:
      type: object
      required: [id, status, exchange, routing_key, attempts, maybe_duplicated, accepted_at]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/ID"}
        status: {$ref: "#/components/schemas/State"}
        exchange: {type: string}
        routing_key: {type: string}
        attempts: {type: integer, minimum: 0, description: An unreachable or blocked broker uses up none.}
        maybe_duplicated:
          type: boolean
          description: |
            Another attempt may have reached a queue, through a lost confirm, a nack or a crash. Copies have the
            same `x-gateway-id`. It can be true needlessly; `false` is certain.
        accepted_at: {type: string, format: date-time}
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
            - nacked
            - no_route
            - exchange_not_found
            - access_refused
            - invalid_message
            - corrupt
        amqp_code: {type: integer, description: "RabbitMQ's reply code, if it gave one."}
        text: {type: string, description: "The cause, in RabbitMQ's words where it gave any."}
        hint: {type: string, description: What to check.}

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
            - forbidden
            - not_found
            - method_not_allowed
            - request_timeout
            - gone
            - too_large
            - unsupported_encoding
            - internal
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
      description: The message is fsynced.
      headers:
        Location:
          required: true
          description: Where to read its status.
          schema: {type: string}
          example: /v1/messages/5e1c07a2-91d4-8b3f-8000-00000000002a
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
      description: "`forbidden`: a loopback-only gateway got a foreign `Host` name or a cross-site browser request."
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Forbidden, status: 403, code: forbidden}
    NotFound:
      description: "`not_found`: this gateway never issued the ID."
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
      description: "`gone`: the message settled, and its status is past retention."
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
        - `unavailable`: the gateway is starting or stopping, or its spool is broken.
      headers:
        Retry-After:
          required: true
          description: Seconds to wait before trying again.
          schema: {type: integer, minimum: 0}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example: {type: "about:blank", title: Service Unavailable, status: 503, code: spool_full}
