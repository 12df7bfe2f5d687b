package api

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"spoolgate/internal/human"
	"spoolgate/internal/message"
	"spoolgate/internal/wire"
	"spoolgate/spool"
)

// entryLine is a line of an export: a status and an envelope as the API shows
// them, and what else the spool knows.
type entryLine[Envelope any] struct {
	wire.Status
	VHost         string    `json:"vhost"`
	PartitionKey  string    `json:"partition_key,omitzero"`
	Digest        uint64    `json:"idempotency_digest,omitzero,string"`
	Order         uint64    `json:"ordering_hash,omitzero,string"`
	HoldOnFailure bool      `json:"hold_on_failure,omitzero"`
	DueAt         time.Time `json:"due_at,omitzero"`
	TTLMillis     int64     `json:"ttl_ms,omitzero"`
	Traceparent   string    `json:"traceparent,omitzero"`
	Tracestate    string    `json:"tracestate,omitzero"`
	Envelope      Envelope  `json:"envelope"`
}

// MaxEntryBytes is more than the longest line that EncodeEntry makes.
const MaxEntryBytes = wire.MaxRequestBytes

// EncodeEntry returns an entry as one line of JSON.
func EncodeEntry(e *spool.Entry) ([]byte, error) {
	line := entryLine[wire.Envelope]{
		Status: present(&e.Status), VHost: e.VHost, PartitionKey: e.Partition, Digest: e.Digest, Order: e.Order,
		HoldOnFailure: e.HoldOnFailure, DueAt: e.DueAt.UTC(), TTLMillis: e.TTL.Milliseconds(),
		Traceparent: e.Message.Trace.Parent, Tracestate: e.Message.Trace.State, Envelope: presentEnvelope(&e.Message),
	}
	line.Reason.Hint = ""
	text, err := json.Marshal(&line)
	return append(text, '\n'), err
}

// DecodeEntry reads what EncodeEntry wrote. It checks the envelope as intake
// does, since the file may have been edited.
func DecodeEntry(text []byte) (spool.Entry, error) {
	var line entryLine[jsontext.Value]
	if err := json.Unmarshal(human.TrimBOM(text), &line, json.RejectUnknownMembers(true)); err != nil {
		return spool.Entry{}, err
	}
	id, err := message.ParseID(line.ID)
	state := line.Status.Status
	dead := state == message.Returned || state == message.Failed
	switch {
	case err != nil || id == message.ID{}:
		return spool.Entry{}, errors.New("id must be a gateway's ID")
	case !dead && state != message.Pending:
		return spool.Entry{}, errors.New("status must be pending, returned or failed")
	case line.AcceptedAt.Unix() <= 0 || dead != (line.SettledAt.Unix() > 0):
		return spool.Entry{}, errors.New("accepted_at is required, and settled_at for a dead letter only")
	case line.TTLMillis < 0 || line.TTLMillis > maxTTL.Milliseconds() || line.Attempts < 0 || (!line.DueAt.IsZero() && line.DueAt.Unix() <= 0):
		return spool.Entry{}, errors.New("ttl_ms, attempts or due_at is out of range")
	}
	e := spool.Entry{
		Status: message.Status{
			ID: id, State: state, Caller: line.Caller, IdempotencyKey: line.IdempotencyKey, Attempts: line.Attempts,
			MaybeDuplicated: line.MaybeDuplicated, AcceptedAt: line.AcceptedAt, SettledAt: line.SettledAt,
			Reason: message.Reason{Code: line.Reason.Code, AMQPCode: line.Reason.AMQPCode, Text: line.Reason.Text},
		},
		VHost: line.VHost, Partition: line.PartitionKey, Digest: line.Digest, Order: line.Order,
		HoldOnFailure: line.HoldOnFailure, DueAt: line.DueAt, TTL: time.Duration(line.TTLMillis) * time.Millisecond,
	}
	if err := decodeEnvelope(line.Envelope, func(m *message.Message, _ *message.Terms) { e.Message = *m }); err != nil {
		return e, fmt.Errorf("envelope: %w", err)
	}
	e.Status.Destination, e.Message.Trace = e.Message.Destination, message.Trace{Parent: line.Traceparent, State: line.Tracestate}
	return e, nil
}
