package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/message"
)

// Receipt is the part of a Status that every answer to a publish has.
type Receipt struct {
	ID        string        `json:"id"`
	Status    message.State `json:"status"`
	Duplicate bool          `json:"duplicate,omitzero"`
	Reason    Reason        `json:"reason,omitzero"`
}

// Status is what a gateway knows of a message.
type Status struct {
	ID              string        `json:"id"`
	Status          message.State `json:"status"`
	Duplicate       bool          `json:"duplicate,omitzero"`
	Exchange        string        `json:"exchange"`
	RoutingKey      string        `json:"routing_key"`
	Caller          string        `json:"caller,omitzero"`
	IdempotencyKey  string        `json:"idempotency_key,omitzero"`
	Attempts        int           `json:"attempts"`
	MaybeDuplicated bool          `json:"maybe_duplicated"`
	AcceptedAt      time.Time     `json:"accepted_at"`
	DeliverAt       time.Time     `json:"deliver_at,omitzero"`
	SettledAt       time.Time     `json:"settled_at,omitzero"`
	Reason          Reason        `json:"reason,omitzero"`
}

// Reason is why a message waits, or why it was not delivered.
type Reason struct {
	Code     message.ReasonCode `json:"code"`
	AMQPCode int                `json:"amqp_code,omitzero"`
	Text     string             `json:"text,omitzero"`
	Hint     string             `json:"hint,omitzero"`
}

// List answers a batch or a lookup, in the order of the request.
type List[T any] struct {
	Messages []T `json:"messages"`
}

// Page is a part of the pending messages or of the dead letters.
type Page struct {
	Messages []Status `json:"messages"`
	Next     string   `json:"next"`
	// More says that the next call need not wait.
	More bool `json:"more"`
}

// Matched says how many dead letters a bulk action covered.
type Matched struct {
	Matched int64 `json:"matched"`
	DryRun  bool  `json:"dry_run,omitzero"`
}

// Envelope gives the same message when it is posted again.
type Envelope struct {
	Exchange   string `json:"exchange"`
	RoutingKey string `json:"routing_key"`
	// Body is always a string, since a tool that passes JSON on may reorder its
	// names or round its numbers.
	Body       *string        `json:"body,omitzero"`
	BodyBase64 []byte         `json:"body_base64,omitzero"`
	Headers    jsontext.Value `json:"headers,omitzero"`
	Properties Properties     `json:"properties"`
	Mandatory  bool           `json:"mandatory"`
}

// Properties are an Envelope's AMQP properties.
type Properties struct {
	ContentType     string `json:"content_type"` // even if empty, or the body would imply one
	ContentEncoding string `json:"content_encoding,omitzero"`
	DeliveryMode    int    `json:"delivery_mode,omitzero"`
	Priority        uint8  `json:"priority,omitzero"`
	CorrelationID   string `json:"correlation_id,omitzero"`
	ReplyTo         string `json:"reply_to,omitzero"`
	Expiration      string `json:"expiration,omitzero"`
	MessageID       string `json:"message_id,omitzero"`
	Timestamp       *int64 `json:"timestamp,omitzero"`
	Type            string `json:"type,omitzero"`
	UserID          string `json:"user_id,omitzero"`
	AppID           string `json:"app_id,omitzero"`
}
