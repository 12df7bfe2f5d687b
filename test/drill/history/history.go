// Package history records what clients and consumers saw of a gateway, and
// checks that record against the gateway's promises. It does no I/O.
//
// A new feature needs a field on [Message] for what was asked, perhaps one on
// [Delivery] for what arrived, and a rule in rules.go that compares the two.
package history

import (
	"hash/crc32"
	"sync"
	"time"
)

// Serial is the test's own number for a message. It travels with the message,
// so that one whose request got no answer is still recognised in a queue.
type Serial int

// Digest stands for a body, so that a million of them need not be kept.
type Digest struct {
	Size int
	Sum  uint32
}

// DigestOf summarises body.
func DigestOf(body []byte) Digest {
	return Digest{Size: len(body), Sum: crc32.ChecksumIEEE(body)}
}

// Message is what a client asked for, and what the test expects of it.
type Message struct {
	Body Digest
	// Queue is where the message belongs; empty if nothing routes it.
	Queue string
	// MayDieOf lists the reason codes with which it may become a dead letter.
	MayDieOf []string

	// Order is its ordering key. Send a key's messages one request after another,
	// so that their serials are the order in which they were accepted.
	Order string
	// NotBefore is the earliest that it may reach its queue.
	NotBefore time.Time
	// LivesUntil is the earliest that its ttl can run out.
	LivesUntil time.Time
	// Perishable means that its ttl may run out in the queue, before that is emptied.
	Perishable bool
}

// Answer is what the reply to a publish lets a client conclude.
type Answer int

const (
	// InDoubt is a server error or no reply: the messages may be stored or not.
	InDoubt Answer = iota
	// Accepted means that every message of the request is stored.
	Accepted
	// Refused means that none is.
	Refused
)

// State is the status field of a message.
type State string

// The gateway's states, and Unknown for an ID that it does not recognise.
const (
	Pending  State = "pending"
	Acked    State = "acked"
	Returned State = "returned"
	Failed   State = "failed"
	Unknown  State = "unknown"
)

// Dead reports whether s is the state of a dead letter.
func (s State) Dead() bool { return s == Returned || s == Failed }

// Final reports whether s may never change.
func (s State) Final() bool { return s == Acked || s.Dead() }

// Status is the part of a message's status that the promises cover.
type Status struct {
	State           State
	Reason          string
	MaybeDuplicated bool
}

// Sighting is a status as one reply showed it. The gateway read it at some
// instant between Asked and Answered.
type Sighting struct {
	Status
	Asked, Answered time.Time
}

// Delivery is one copy of a message, taken from a queue.
type Delivery struct {
	ID    string
	Queue string
	Body  Digest
}

// Request is one publish call, which carries Count consecutive serials.
type Request struct {
	First Serial
	Count int
}

// Record is all that is known of one message.
type Record struct {
	Message
	Serial  Serial
	Request Request
	Answer  Answer
	// ID comes from the reply or, failing that, from the first delivery.
	ID string
	// OtherIDs are those that resending it under its idempotency key was wrongly answered with.
	OtherIDs []string
	// Sightings and Deliveries are in the order recorded.
	Sightings  []Sighting
	Deliveries []Delivery
}

// Last returns the status most recently seen, or the zero Status.
func (r *Record) Last() Status {
	if len(r.Sightings) == 0 {
		return Status{}
	}
	return r.Sightings[len(r.Sightings)-1].Status
}

// History is a growing record of one run. The zero value is ready, and its
// methods may be called concurrently.
type History struct {
	mu       sync.Mutex
	records  []*Record            // indexed by Serial
	arrivals map[string][]*Record // by queue, one for each copy, in the queue's order
	strays   []Delivery
	accepted int
	repeats  int
}

// Begin records a request of count messages, in doubt until it is answered.
// Call it before sending. describe is called with each new serial in turn.
func (h *History) Begin(count int, describe func(Serial) Message) Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	request := Request{First: Serial(len(h.records)), Count: count}
	for range count {
		serial := Serial(len(h.records))
		h.records = append(h.records, &Record{Message: describe(serial), Serial: serial, Request: request})
	}
	return request
}

// Accept records that request succeeded with one ID for each of its messages.
// A request with idempotency keys may succeed many times.
func (h *History) Accept(request Request, ids []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, record := range h.recordsOf(request) {
		if record.Answer != Accepted {
			record.Answer, record.ID = Accepted, ids[i]
			h.accepted++
			continue
		}
		if h.repeats++; ids[i] != record.ID {
			record.OtherIDs = append(record.OtherIDs, ids[i])
		}
	}
}

// Hold records that the messages of request were not free to go until the given time.
func (h *History) Hold(request Request, until time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, record := range h.recordsOf(request) {
		record.NotBefore = until
	}
}

// Refuse records that the gateway said it had stored nothing of request.
func (h *History) Refuse(request Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, record := range h.recordsOf(request) {
		record.Answer = Refused
	}
}

// See records a status that the gateway showed.
func (h *History) See(serial Serial, sighting Sighting) {
	h.mu.Lock()
	defer h.mu.Unlock()
	record := h.records[serial]
	record.Sightings = append(record.Sightings, sighting)
}

// Deliver records a copy found in a queue, whatever serial it claims. Record a
// queue's copies in its order.
func (h *History) Deliver(serial Serial, delivery Delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if serial < 0 || int(serial) >= len(h.records) {
		h.strays = append(h.strays, delivery)
		return
	}
	record := h.records[serial]
	record.Deliveries = append(record.Deliveries, delivery)
	if h.arrivals == nil {
		h.arrivals = map[string][]*Record{}
	}
	h.arrivals[delivery.Queue] = append(h.arrivals[delivery.Queue], record)
	if record.ID == "" {
		record.ID = delivery.ID
	}
}

// Len returns the number of messages sent so far, and so the next serial.
func (h *History) Len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.records)
}

// Accepted returns the number of messages accepted so far.
func (h *History) Accepted() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.accepted
}

// Record returns what is known of serial at this moment.
func (h *History) Record(serial Serial) *Record {
	h.mu.Lock()
	defer h.mu.Unlock()
	snapshot := *h.records[serial] // Its slices are only ever appended to.
	return &snapshot
}

func (h *History) recordsOf(request Request) []*Record {
	return h.records[request.First:][:request.Count]
}
