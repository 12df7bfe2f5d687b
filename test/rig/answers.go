package rig

import "time"

// The shapes here repeat the gateway's on purpose: shared types would hide a
// change to what goes over the wire.

// The values of [Status.Status].
const (
	Pending  = "pending"
	Acked    = "acked"
	Returned = "returned"
	Failed   = "failed"
)

// Status is what the gateway says of a message. A 202 fills in only ID, Status and Duplicate.
type Status struct {
	ID              string    `json:"id"`
	Status          string    `json:"status"`
	Duplicate       bool      `json:"duplicate"`
	Exchange        string    `json:"exchange"`
	RoutingKey      string    `json:"routing_key"`
	Caller          string    `json:"caller"`
	IdempotencyKey  string    `json:"idempotency_key"`
	Attempts        int       `json:"attempts"`
	MaybeDuplicated bool      `json:"maybe_duplicated"`
	AcceptedAt      time.Time `json:"accepted_at"`
	DeliverAt       time.Time `json:"deliver_at"`
	SettledAt       time.Time `json:"settled_at"`
	Reason          Reason    `json:"reason"`
}

// Final reports whether the message has settled.
func (s Status) Final() bool { return s.Status != Pending }

// Reason is why a message waits or was not delivered; zero if none was given.
type Reason struct {
	Code     string `json:"code"`
	AMQPCode int    `json:"amqp_code"`
	Text     string `json:"text"`
	Hint     string `json:"hint"`
}

// Problem is an RFC 9457 error.
type Problem struct {
	Status int          `json:"status"`
	Code   string       `json:"code"`
	Detail string       `json:"detail"`
	Errors []FieldError `json:"errors"`
}

// FieldError names one fault in a request.
type FieldError struct {
	Pointer   string `json:"pointer"`
	Parameter string `json:"parameter"`
	Detail    string `json:"detail"`
	ID        string `json:"id"`
}
