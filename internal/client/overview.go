package client

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/message"
)

// Overview is the state of one replica.
type Overview struct {
	Replica   string    `json:"replica"`
	Version   string    `json:"version"`
	VHost     string    `json:"vhost"`
	StartedAt time.Time `json:"started_at"`
	Problems  []string  `json:"problems"`
	Spool     Spool     `json:"spool"`
	Brokers   []Broker  `json:"brokers"`
	Pauses    []Pause   `json:"pauses"`
	Drain
	Pending Census `json:"pending"`
	Dead    Census `json:"dead"`
	Jobs    []Job  `json:"jobs"`

	Subscriptions []Subscription `json:"subscriptions"`

	// Raw is the whole answer, of which the fields above are a part.
	Raw jsontext.Value `json:"-"`
}

// Spool is how full a spool is.
type Spool struct {
	Pending              int64    `json:"pending"`
	DeadLetters          int64    `json:"dead_letters"`
	UsedBytes            int64    `json:"used_bytes"`
	MaxBytes             int64    `json:"max_bytes"`
	OldestPendingSeconds float64  `json:"oldest_pending_seconds"`
	SecondsUntilFull     *float64 `json:"seconds_until_full"`
}

// Broker is the state of one broker address.
type Broker struct {
	Address string              `json:"address"`
	State   message.BrokerState `json:"state"`
	Since   time.Time           `json:"since"`
	Hint    string              `json:"hint"`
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
	Reason     Reason        `json:"reason"`
	Since      time.Time     `json:"since"`
}

// Job is the progress of bulk work.
type Job struct {
	Action  Action `json:"action"`
	Total   int64  `json:"total"`
	Scanned int64  `json:"scanned"`
	Matched int64  `json:"matched"`
}

// Overview needs an admin's key.
func (r Replica) Overview(ctx context.Context) (o Overview, err error) {
	if o.Raw, err = call[jsontext.Value](ctx, r.client, r.request(http.MethodGet, "/v1/overview")); err != nil {
		return o, err
	}
	err = json.Unmarshal(o.Raw, &o)
	return o, err
}
