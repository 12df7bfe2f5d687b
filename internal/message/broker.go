package message

import "time"

// BrokerState is whether an address takes messages.
type BrokerState string

// The states of an address.
const (
	Connected BrokerState = "connected"
	Blocked   BrokerState = "blocked" // by a memory or disk alarm
	Down      BrokerState = "down"
)

// Broker describes one broker address.
type Broker struct {
	Address string // host and port
	State   BrokerState
	Since   time.Time
	Links   int
	Reason  Reason // zero while connected
}
