package spool

import (
	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// A Claim lets the relay send one message. The relay owes an Outcome for it.
//
// A claim is synced before the relay sees it, in a commit that usually also
// accepts the message, so sending costs no write of its own. Whatever is still
// claimed at the next start may have been sent.
type Claim struct {
	ID message.ID
	message.Destination
	Nacks           int
	Strikes         int
	MaybeDuplicated bool

	record address
}

// Size is about the number of bytes in the message.
func (c *Claim) Size() int { return c.record.size }

// Claims delivers claims, as far as the window of the last Report allows.
func (s *Spool) Claims() <-chan []Claim { return s.claims }

// dispatch fills the relay's window. Each source is first offered an equal
// share, so that none starves the others, and then whatever is left.
func (t *txn) dispatch() {
	room := t.window - t.outstanding
	if room <= 0 || len(t.Spool.claims) == cap(t.Spool.claims) {
		return
	}
	sources := [...]func(limit int){t.claimQueued, t.claimParked, t.claimScheduled}
	t.turn++
	for _, share := range [...]int{room/len(sources) + 1, room} {
		before, usedUp := len(t.claims), false
		for i := range sources {
			if limit := min(before+share, room); before < limit {
				sources[(i+t.turn)%len(sources)](limit)
				usedUp = usedUp || len(t.claims) == limit
				before = len(t.claims)
			}
		}
		if !usedUp {
			break
		}
	}
	t.outstanding += len(t.claims)
	if len(t.claims) < room {
		t.wakeAt(t.firstTime(scheduledIndex))
	}
}

func (t *txn) claimQueued(limit int) {
	t.scan(queuedIndex, nil, 0, func(b *block) bool {
		return t.claimRows(b, limit, func(r *row) bool { return r.stage == queued })
	})
}

func (t *txn) claimScheduled(limit int) {
	t.scan(scheduledIndex, nil, t.now, func(b *block) bool {
		return t.claimRows(b, limit, func(r *row) bool { return r.stage == scheduled && r.at <= t.now })
	})
}

// claimParked relies on the random order of a map to treat lanes alike.
func (t *txn) claimParked(limit int) {
	budget := scanBlocks
	for l := range t.lanes {
		if t.held[l] || t.held[l.wholeExchange()] {
			continue
		}
		if budget--; budget < 0 {
			t.wakeAt(t.now)
			return
		}
		emptied := t.scan(parkedIndex, key(l.exchange, l.routingKey), 0, func(b *block) bool {
			return t.claimRows(b, limit, func(r *row) bool { return r.stage == parked && r.lane == l })
		})
		if !emptied {
			return
		}
		delete(t.lanes, l)
	}
}

// claimRows claims or parks the block's ready rows. It returns false if the
// transaction reached its limit of claims first.
func (t *txn) claimRows(b *block, limit int, ready func(*row) bool) bool {
	addresses := addresser{block: b}
	for slot := range b.rows {
		r := &b.rows[slot]
		if !ready(r) {
			continue
		}
		if len(t.claims) >= limit {
			return false
		}
		t.change(b)
		if t.divert(r) {
			// Its lane may be open, and have had its turn in this commit.
			if !t.held[r.lane] {
				t.wakeAt(t.now)
			}
			continue
		}
		r.stage, r.lane, r.at = claimed, lane{}, 0
		t.claims = append(t.claims, Claim{
			ID:              t.epochs.id(b.sequence(slot)),
			Destination:     r.Destination,
			Nacks:           r.nacks,
			Strikes:         r.strikes,
			MaybeDuplicated: r.duplicated,
			record:          addresses.of(slot),
		})
	}
	return true
}

// releaseClaims puts back every claimed row.
func (t *txn) releaseClaims(maybeSent bool) {
	for done := false; !done && t.err == nil; t.trim() {
		done = t.scan(claimedIndex, nil, 0, func(b *block) bool {
			t.change(b)
			for i := range b.rows {
				if r := &b.rows[i]; r.stage == claimed {
					r.duplicated = r.duplicated || maybeSent
					t.putBack(r)
				}
			}
			return true
		})
	}
}

// Loaded is a claim's message, or the reason why its record cannot be read.
type Loaded struct {
	message.Message
	Corrupt error
}

// Loader reads claimed messages into memory that it reuses.
type Loader struct {
	spool   *Spool
	records []byte
	loaded  []Loaded
}

// NewLoader returns a loader for one goroutine.
func (s *Spool) NewLoader() *Loader { return &Loader{spool: s} }

// Load returns the claims' messages, which are valid until the next call. An
// error means that the spool has stopped.
func (l *Loader) Load(claims []*Claim) ([]Loaded, error) {
	size := 0
	for _, c := range claims {
		size += c.Size()
	}
	records := l.records[:0]
	if size > cap(records) {
		records = make([]byte, 0, size)
		const largestReused = 1 << 20
		if size <= largestReused {
			l.records = records
		}
	}
	clear(l.loaded)
	l.loaded = l.loaded[:0]

	// Claims are synced before they are handed out, so there is no need to wait.
	_, err := l.spool.viewUnsynced(func(tx *bolt.Tx) error {
		blobs := blobsBucket.in(tx)
		var blob []byte
		for i, c := range claims {
			if i == 0 || c.record.blob != claims[i-1].record.blob {
				blob = readBlob(blobs, c.record.blob)
			}
			var m message.Message
			record, err := c.record.in(blob)
			if err == nil {
				records = append(records, record...)
				m, err = decodeRecord(records[len(records)-len(record):])
			}
			m.Destination = c.Destination
			l.loaded = append(l.loaded, Loaded{m, err})
		}
		return nil
	})
	return l.loaded, err
}
