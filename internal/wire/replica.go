package wire

import (
	"time"

	"spoolgate/internal/message"
)

// Overview is the state of one replica.
type Overview struct {
	Replica   string    `json:"replica"`
	Version   string    `json:"version"`
	VHost     string    `json:"vhost"`
	StartedAt time.Time `json:"started_at"`
	// Problems says in sentences what needs attention.
	Problems []string `json:"problems"`
	Spool    Spool    `json:"spool"`
	Brokers  []Broker `json:"brokers"`
	Pauses   []Pause  `json:"pauses"`
	Drain
	Pending Census `json:"pending"`
	Dead    Census `json:"dead"`
	Jobs    []Job  `json:"jobs"`

	Subscriptions []Subscription `json:"subscriptions"`
}

// Spool is how full a spool is.
type Spool struct {
	Pending              int64   `json:"pending"`
	DeadLetters          int64   `json:"dead_letters"`
	UsedBytes            int64   `json:"used_bytes"`
	MaxBytes             int64   `json:"max_bytes"`
	PendingBytes         int64   `json:"pending_bytes"`
	DeadLetterBytes      int64   `json:"dead_letter_bytes"`
	KeyBytes             int64   `json:"key_bytes"`
	ReceiptBytes         int64   `json:"receipt_bytes"`
	OldestPendingSeconds float64 `json:"oldest_pending_seconds"`
	// SecondsUntilFull is null unless the spool is growing.
	SecondsUntilFull *float64 `json:"seconds_until_full"`
	// These count from started_at, so that two readings give a rate.
	Accepted int64 `json:"accepted_total"`
	Settled  int64 `json:"settled_total"`
}

// Broker is the state of one broker address.
type Broker struct {
	Address     string              `json:"address"`
	State       message.BrokerState `json:"state"`
	Since       time.Time           `json:"since"`
	Connections int                 `json:"connections"`
	Error       string              `json:"error"`
	Hint        string              `json:"hint,omitzero"`
}

// Census is the largest groups of some messages.
type Census struct {
	Groups    []Group `json:"groups"`
	Estimated bool    `json:"estimated"`
}

// Group is the messages that share a caller, a destination and a reason.
type Group struct {
	Count      int64         `json:"count"`
	Status     message.State `json:"status"`
	Caller     string        `json:"caller"`
	Exchange   string        `json:"exchange"`
	RoutingKey string        `json:"routing_key"`
	Reason     Reason        `json:"reason,omitzero"`
	Since      time.Time     `json:"since"`
}

// Job is the progress of a bulk action.
type Job struct {
	Action    string    `json:"action"`
	StartedAt time.Time `json:"started_at"`
	Total     int64     `json:"total"`
	Scanned   int64     `json:"scanned"`
	Matched   int64     `json:"matched"`
}

// Scope is everything if both parts are nil, and a whole exchange if RoutingKey is.
type Scope struct {
	Exchange   *string `json:"exchange,omitzero"`
	RoutingKey *string `json:"routing_key,omitzero"`
}

// Pause is a hold on publishing.
type Pause struct {
	Scope
	Since time.Time `json:"since"`
}

// Pauses are all those in force.
type Pauses struct {
	Pauses []Pause `json:"pauses"`
}

// Drain says whether intake has stopped, and whether the spool has emptied since.
type Drain struct {
	Draining     bool `json:"draining"`
	SafeToRemove bool `json:"safe_to_remove"`
}

// Replicas lists them all, and names the one that answers.
type Replicas struct {
	Self     string    `json:"self"`
	Replicas []Replica `json:"replicas"`
}

// Replica is one gateway of a cluster.
type Replica struct {
	Name     string `json:"name"`
	KeyOwner bool   `json:"key_owner"`
}
