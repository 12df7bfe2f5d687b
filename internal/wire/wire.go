// Package wire declares the API's answers, and the limits of its requests, for
// the gateway that serves them and the client that reads them. openapi.yaml is
// their reference.
package wire

import "time"

// The limits of one request.
const (
	MaxBodyBytes     = 16 << 20
	MaxRequestBytes  = 64 << 20
	MaxBatchMessages = 10_000
	MaxLookups       = 1000
	MaxPage          = 1000
	MaxWait          = time.Minute
)

// Problem is an error as RFC 9457 has it.
type Problem struct {
	Type   string       `json:"type"`
	Title  string       `json:"title"`
	Status int          `json:"status"`
	Code   string       `json:"code"`
	Detail string       `json:"detail"`
	Errors []FieldError `json:"errors,omitempty"`
}

// FieldError says what is wrong with one field or parameter.
type FieldError struct {
	Pointer   string `json:"pointer"`
	Parameter string `json:"parameter,omitempty"`
	Detail    string `json:"detail"`
	// ID is the message that an idempotency key was first used for.
	ID string `json:"id,omitzero"`
}
