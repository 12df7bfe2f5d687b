// Package load sends traffic to a gateway, reads its statuses and empties its
// queues, and writes all that it sees into a history.
package load

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"spoolgate/test/drill/history"
)

// Message is what to publish, less the body, and what is expected of it.
type Message struct {
	Exchange   string         `json:"exchange,omitempty"`
	RoutingKey string         `json:"routing_key"`
	Headers    map[string]any `json:"headers,omitempty"`
	Properties map[string]any `json:"properties,omitempty"`

	// Only envelopes carry these.
	OrderingKey string   `json:"ordering_key,omitempty"`
	OnFailure   string   `json:"ordering_on_failure,omitempty"`
	Delay       Duration `json:"delay,omitzero"`
	TTL         Duration `json:"ttl,omitzero"`

	// Size is the body's length; zero varies it.
	Size int `json:"-"`
	// Queue and MayDieOf are as in [history.Message].
	Queue    string   `json:"-"`
	MayDieOf []string `json:"-"`
}

// Duration is a time span as the gateway reads one.
type Duration time.Duration

// MarshalText gives whole milliseconds.
func (d Duration) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%dms", time.Duration(d).Milliseconds()), nil
}

// lasting is a ttl that outlives any drill.
const lasting = Duration(2 * time.Hour)

// expectation is what the history is to hold of a message that is about to be sent.
func (m Message) expectation(body []byte) history.Message {
	expected := history.Message{Body: history.DigestOf(body), Queue: m.Queue, MayDieOf: m.MayDieOf, Order: m.OrderingKey}
	// The gateway keeps its times in whole milliseconds.
	due := time.Now().Add(time.Duration(m.Delay) - time.Millisecond)
	if m.Delay > 0 {
		expected.NotBefore = due
	}
	if m.TTL > 0 {
		expected.LivesUntil, expected.Perishable = due.Add(time.Duration(m.TTL)), m.TTL < lasting && m.Queue != ""
	}
	return expected
}

// Source chooses the message for each serial. A client makes one call at a time to its sources.
type Source func(history.Serial) Message

// Always is the source of one message over and over.
func Always(message Message) Source {
	return func(history.Serial) Message { return message }
}

// Mixed sends every nth message from rare, and the rest from usual.
func Mixed(usual Source, nth history.Serial, rare Source) Source {
	return func(serial history.Serial) Message {
		if serial%nth == 0 {
			return rare(serial)
		}
		return usual(serial)
	}
}

// Body returns the body of a message: its serial, a colon, and letters that no
// other message shares.
func Body(serial history.Serial, size int) []byte {
	random := rand.NewPCG(uint64(serial), 0)
	if size == 0 {
		size = 32 + int(random.Uint64()%256)
		if serial%200 == 0 {
			size *= 64 // Some span several pages of the spool.
		}
	}
	body := append(strconv.AppendInt(make([]byte, 0, size+8), int64(serial), 10), ':')
	for len(body) < size {
		r := random.Uint64()&0x0f0f0f0f0f0f0f0f + 0x6161616161616161 // Eight of a to p.
		body = binary.LittleEndian.AppendUint64(body, r)
	}
	return body[:size]
}

// serialOf reads the serial back from a body, or returns -1.
func serialOf(body []byte) history.Serial {
	digits, _, _ := bytes.Cut(body, []byte{':'})
	serial, err := strconv.Atoi(string(digits))
	if err != nil {
		return -1
	}
	return history.Serial(serial)
}
