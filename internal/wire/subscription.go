package wire

import "time"

// Subscription is the state of one subscription on one replica.
type Subscription struct {
	Name            string    `json:"name"`
	Queue           string    `json:"queue"`
	DeadLetterQueue string    `json:"dead_letter_queue"`
	Endpoint        string    `json:"endpoint"`
	State           string    `json:"state"`
	Since           time.Time `json:"since"`
	Error           string    `json:"error,omitzero"`
	InFlight        int       `json:"in_flight"`
	// The depths are null while the broker does not tell them.
	Ready       *int `json:"ready"`
	DeadLetters *int `json:"dead_letters"`

	Handled      int64 `json:"handled_total"`
	Retried      int64 `json:"retried_total"`
	DeadLettered int64 `json:"dead_lettered_total"`
	Duplicates   int64 `json:"duplicates_total"`
}

// Peeked is the front of a subscription's dead-letter queue.
type Peeked struct {
	Total    int      `json:"total"`
	Messages []Parcel `json:"messages"`
}

// Parcel is a message in that queue, and why it is there.
type Parcel struct {
	ID       string    `json:"id,omitzero"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error,omitzero"`
	FailedAt time.Time `json:"failed_at,omitzero"`
	Envelope Envelope  `json:"envelope"`
}

// Redriven says how many dead letters went back to their queue.
type Redriven struct {
	Moved int `json:"moved"`
}
