package message

import "time"

// State is how far a message has come.
type State string

// A message starts Pending, and the relay moves it to one of the other three.
const (
	Pending  State = "pending"  // not settled yet
	Acked    State = "acked"    // confirmed and not returned
	Returned State = "returned" // no queue took it
	Failed   State = "failed"   // given up on, for its Reason
)

// Status is what is known of one message.
type Status struct {
	ID    ID
	State State
	Destination
	Caller         string
	IdempotencyKey string
	// Size is about that of the message, while its body is kept.
	Size     int
	Attempts int
	// MaybeDuplicated is set when an attempt other than the one reported may
	// have reached a queue.
	MaybeDuplicated bool
	AcceptedAt      time.Time
	DeliverAt       time.Time // set while a delay lasts
	SettledAt       time.Time // zero while pending
	Reason          Reason
}
