package spool

import (
	"time"

	"golang.org/x/time/rate"

	"spoolgate/internal/message"
)

// A Claim lets the relay send one message. The relay owes an Outcome for it.
//
// A claim is synced before the relay sees it, in a commit that usually also
// accepts the message, so sending costs no write of its own. Whatever is still
// claimed at the next start may have been sent.
type Claim struct {
	Ticket Ticket
	ID     message.ID
	message.Destination
	// Deadline is when the ttl runs out, if there is one.
	Deadline time.Time
	Nacks    int
	// Suspect and Apart are as an earlier Outcome set them.
	Suspect, Apart bool

	record address
}

// Ticket ties an Outcome to its Claim.
type Ticket uint64

func (t Ticket) sequence() uint64 { return uint64(t &^ overtakeBit) }

// Overtakes reports whether the claim has passed a backlog, and should not wait behind it.
func (t Ticket) Overtakes() bool { return t&overtakeBit != 0 }

// owed counts the claims that have no outcome yet.
type owed struct {
	outstanding int // within the window
	overtaking  int // the weight of the others
}

func (o *owed) countClaim(ticket Ticket, r *row, sign int) {
	if ticket.Overtakes() {
		o.overtaking += sign * r.overtakeWeight()
	} else {
		o.outstanding += sign
	}
}

// Size is about the number of bytes in the message.
func (c *Claim) Size() int { return c.record.size }

// Claims delivers claims, as far as the window of the last Report allows.
func (s *Spool) Claims() <-chan []Claim { return s.claims }

// paceInterval is how often a capped delivery rate lets more messages go.
const paceInterval = 10 * time.Millisecond

// newPace returns nil for a rate of zero, which is no cap.
func newPace(perSecond int) *rate.Limiter {
	if perSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(perSecond), perSecond/20+1)
}

func (t *txn) mayClaim() bool {
	return !t.pauses.everything && len(t.Spool.claims) < cap(t.Spool.claims)
}

// putsOffDispatch spaces claims out while requests keep the disk busy and nobody
// awaits an outcome. A broker takes as long over one message as over ten.
func (t *txn) putsOffDispatch() bool {
	const spacing = 4 * time.Millisecond
	next := t.dispatchedAt.add(spacing)
	if t.streak >= busyStreak && t.dispatchedAt <= t.now && t.now < next && t.watchers.idle() {
		t.wakeAt(next)
		return true
	}
	t.dispatchedAt = t.now
	return false
}

// dispatch fills the relay's window. Each source is first offered an equal
// share, so that none starves the others, and then whatever is left.
func (t *txn) dispatch() {
	if t.outstanding >= t.window || !t.mayClaim() || t.putsOffDispatch() {
		return
	}
	room := t.window - t.outstanding + len(t.claims)
	if t.pace != nil {
		room = min(room, int(t.pace.TokensAt(t.now.time())))
	}
	sources := [...]func(limit int){t.claimQueued, t.claimParked, t.claimScheduled, t.claimReplayed}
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
	if len(t.claims) < room {
		t.wakeAt(t.firstTime(scheduledIndex))
	} else if t.pace != nil {
		t.wakeAt(t.now.add(paceInterval))
	}
	if t.pace != nil {
		t.pace.AllowN(t.now.time(), len(t.claims))
	}
}

func (t *txn) claimQueued(limit int) {
	t.scan(queuedIndex, nil, 0, func(b *block) bool {
		return t.claimRows(b, limit, func(r *row) bool { return r.stage == queued })
	})
}

func (t *txn) claimReplayed(limit int) {
	t.scan(replayedIndex, nil, 0, func(b *block) bool {
		return t.claimRows(b, limit, func(r *row) bool { return r.stage == replayed })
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
		if t.isHeld(l) || t.isHeld(l.wholeExchange()) {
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
			if !t.isHeld(r.lane) {
				t.wakeAt(t.now)
			}
			continue
		}
		t.claim(Ticket(b.sequence(slot)), r, addresses.of(slot))
	}
	return true
}

func (t *txn) claim(ticket Ticket, r *row, record address) {
	r.stage, r.lane, r.at = claimed, lane{exchange: r.replayMark()}, 0
	t.countClaim(ticket, r, 1)
	t.claims = append(t.claims, Claim{
		Ticket:      ticket,
		ID:          t.epochs.idOf(ticket.sequence(), r),
		Destination: r.Destination,
		Deadline:    r.deadline().time(),
		Nacks:       r.nacks,
		Suspect:     r.suspect,
		Apart:       r.apart,
		record:      record,
	})
}

// releaseClaims puts back the last run's claims, as ones that may have been sent.
func (t *txn) releaseClaims() {
	t.editAll(blockNumbers(t.bucket(claimedIndex)), func(r *row) {
		if r.stage == claimed {
			r.duplicated = true
			t.putBack(r)
		}
	})
}
