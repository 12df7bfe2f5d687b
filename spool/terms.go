package spool

import "spoolgate/internal/message"

// terms is the part of a row that plain messages lack.
type terms struct {
	idempotencyKey string
	partition      string
	// digest is of the destination and body that the key was first used with.
	digest uint64

	// order is the hash of an ordering key, and zero without one.
	order         uint64
	holdOnFailure bool
	// linked rows form their key's chain; see order.go.
	linked         bool
	previous, next uint64

	// dueAt is the end of a delay, or the time of a replay.
	dueAt           millis
	ttl, noRetryFor millis
	discardedAt     millis
	importedID      message.ID
}

// editTerms returns the row's terms, which it is given if it has none.
func (r *row) editTerms() *terms {
	if r.terms == nil {
		r.terms = &terms{}
	}
	return r.terms
}

func (r *row) keyed() bool    { return r.terms != nil && r.terms.idempotencyKey != "" }
func (r *row) ordered() bool  { return r.terms != nil && r.terms.order != 0 }
func (r *row) imported() bool { return r.terms != nil && r.terms.importedID != message.ID{} }

func (r *row) keyHash() keyHash {
	return hashKey(idempotencyDomain, message.Owner{Caller: r.caller, Partition: r.terms.partition}, r.terms.idempotencyKey)
}

// dueAt is when the message was, or will be, first free to go.
func (r *row) dueAt() millis {
	if r.terms != nil && r.terms.dueAt != 0 {
		return r.terms.dueAt
	}
	return r.acceptedAt
}

// deadline is when the ttl runs out, or zero if there is none.
func (r *row) deadline() millis {
	if r.terms == nil || r.terms.ttl == 0 {
		return 0
	}
	return r.dueAt() + r.terms.ttl
}

// restedAt is when a receipt became one.
func (r *row) restedAt() millis {
	if r.terms != nil {
		return max(r.at, r.terms.discardedAt)
	}
	return r.at
}

// shedTerms keeps only the terms that a receipt needs.
func (r *row) shedTerms() {
	if t := r.terms; t != nil {
		*t = terms{idempotencyKey: t.idempotencyKey, partition: t.partition, digest: t.digest, discardedAt: t.discardedAt, importedID: t.importedID}
		if *t == (terms{}) {
			r.terms = nil
		}
	}
}

// Terms are written as a mask of the groups present, then those groups.
const (
	termsKey = 1 << iota
	termsOrder
	termsHold
	termsLinked
	termsTimes
	termsImported
)

func appendTerms(buf []byte, t *terms) []byte {
	mask := bit(t.idempotencyKey != "", termsKey) | bit(t.order != 0, termsOrder) |
		bit(t.holdOnFailure, termsHold) | bit(t.linked, termsLinked) |
		bit(t.dueAt|t.ttl|t.noRetryFor|t.discardedAt != 0, termsTimes) | bit(t.importedID != message.ID{}, termsImported)
	buf = appendUint(buf, mask)
	if mask&termsKey != 0 {
		buf = appendFixed64(appendString(appendString(buf, t.idempotencyKey), t.partition), t.digest)
	}
	if mask&termsOrder != 0 {
		buf = appendFixed64(buf, t.order)
	}
	if mask&termsLinked != 0 {
		buf = appendUint(appendUint(buf, t.previous), t.next)
	}
	if mask&termsTimes != 0 {
		for _, m := range [...]millis{t.dueAt, t.ttl, t.noRetryFor, t.discardedAt} {
			buf = appendInt(buf, int64(m))
		}
	}
	if mask&termsImported != 0 {
		buf = append(buf, t.importedID[:]...)
	}
	return buf
}

func (d *decoder) terms(t *terms) {
	mask := d.uint()
	*t = terms{holdOnFailure: mask&termsHold != 0, linked: mask&termsLinked != 0}
	if mask&termsKey != 0 {
		t.idempotencyKey, t.partition, t.digest = d.string(), d.string(), d.fixed64()
	}
	if mask&termsOrder != 0 {
		t.order = d.fixed64()
	}
	if t.linked {
		t.previous, t.next = d.uint(), d.uint()
	}
	if mask&termsTimes != 0 {
		t.dueAt, t.ttl, t.noRetryFor, t.discardedAt = millis(d.int()), millis(d.int()), millis(d.int()), millis(d.int())
	}
	if mask&termsImported != 0 {
		d.fill(t.importedID[:])
	}
}
