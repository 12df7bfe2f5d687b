package spool

import (
	"encoding/binary"
	"time"

	"spoolgate/internal/message"
)

// stage is where a message stands. Only the writer changes it.
type stage uint8

const (
	// forgotten is past retention. Nothing else of the row is kept.
	forgotten stage = iota
	// queued waits its turn on the main line. Dispatch claims or parks it.
	queued
	// parked waits in its lane. Dispatch claims it once the lane is not held.
	parked
	// scheduled waits for the row's time. Dispatch then claims or parks it.
	scheduled
	// replayed waits its turn apart from the main line, so that a bulk replay
	// does not go ahead of live traffic. Dispatch claims or parks it.
	replayed
	// behind waits for the message before it under its ordering key, whose end
	// makes it queued.
	behind
	// claimed is with the relay and may be on the wire. The relay's outcome
	// moves it on, or the next start does, flagging it as maybe duplicated.
	claimed
	// The final stages. Retention makes them forgotten, and a replay makes a
	// dead letter pending again.
	acked
	returned
	failed
)

func (s stage) pending() bool { return s >= queued && s <= claimed }
func (s stage) final() bool   { return s >= acked }

func (s stage) state() message.State {
	switch s {
	case acked:
		return message.Acked
	case returned:
		return message.Returned
	case failed:
		return message.Failed
	default:
		return message.Pending
	}
}

// millis is a Unix time in milliseconds. Zero means none.
type millis int64

func millisOf(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return millis(t.UnixMilli())
}

func (m millis) add(d time.Duration) millis { return m + millis(d.Milliseconds()) }

func (m millis) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// row is the ledger's entry for one message: all that changes about it, and
// all that its status shows.
type row struct {
	message.Destination
	caller string
	progress
	acceptedAt millis
	// at is when a scheduled row is due, or when a final one settled.
	at     millis
	reason message.Reason
	record extent
	// lane is where a parked row waits. Other rows keep only its replaysBit.
	lane lane
	// deadPosition is a dead letter's key in the dead bucket, and else zero.
	deadPosition uint64
	terms        *terms // nil for most messages
}

type progress struct {
	stage      stage
	duplicated bool
	attempts   int
	nacks      int
	// These two are the relay's notes; see Outcome.
	suspect, apart bool
}

// extent describes a record that is still on disk. Records lie in a blob in
// the order of their rows, so sizes give their offsets.
type extent struct {
	blob     uint8 // the slot that the blob is named after
	size     int
	checksum uint32
}

func (r *row) needsRecord() bool { return r.stage.pending() || r.deadPosition != 0 }

// isReceipt reports whether only the status is left.
func (r *row) isReceipt() bool { return r.stage.final() && r.deadPosition == 0 }

// A row is written as a mask of the parts that differ from the row before it,
// then those parts. Neighbours are much alike, so a receipt takes a few bytes.
const (
	rowDestination = 1 << iota
	rowProgress
	rowAcceptedAt
	rowAt
	rowRecord
	rowReason
	rowDeadPosition
	rowTerms // present, whatever the row before has
	rowLane
)

func appendRow(buf []byte, r, prev *row) []byte {
	mask := bit(r.Destination != prev.Destination || r.caller != prev.caller, rowDestination) |
		bit(r.terms != nil, rowTerms) |
		bit(r.progress != prev.progress, rowProgress) |
		bit(r.acceptedAt != prev.acceptedAt, rowAcceptedAt) |
		bit(r.at != prev.at, rowAt) |
		bit(r.record != prev.record, rowRecord) |
		bit(r.reason != prev.reason, rowReason) |
		bit(r.deadPosition != prev.deadPosition, rowDeadPosition) |
		bit(r.lane != prev.lane, rowLane)

	buf = appendUint(buf, mask)
	if mask&rowDestination != 0 {
		buf = appendString(appendString(appendString(buf, r.Exchange), r.RoutingKey), r.caller)
	}
	if mask&rowProgress != 0 {
		buf = appendBool(append(buf, byte(r.stage)), r.duplicated)
		buf = appendBool(appendBool(appendCount(appendCount(buf, r.attempts), r.nacks), r.suspect), r.apart)
	}
	if mask&rowAcceptedAt != 0 {
		buf = appendInt(buf, int64(r.acceptedAt-prev.acceptedAt))
	}
	if mask&rowAt != 0 {
		buf = appendInt(buf, int64(r.at-prev.at))
	}
	if mask&rowRecord != 0 {
		buf = appendCount(appendCount(buf, int(r.record.blob)), r.record.size)
		buf = binary.LittleEndian.AppendUint32(buf, r.record.checksum)
	}
	if mask&rowReason != 0 {
		buf = appendString(buf, string(r.reason.Code))
		buf = appendString(appendCount(buf, r.reason.AMQPCode), r.reason.Text)
	}
	if mask&rowDeadPosition != 0 {
		buf = appendInt(buf, int64(r.deadPosition-prev.deadPosition))
	}
	if mask&rowLane != 0 {
		buf = appendUint(appendUint(buf, r.lane.exchange), r.lane.routingKey)
	}
	if mask&rowTerms != 0 {
		buf = appendTerms(buf, r.terms)
	}
	return buf
}

// advance turns r into the row that follows it, whose terms, if it has any,
// are read into spare.
func (d *decoder) advance(r *row, spare *terms) {
	mask := d.uint()
	if mask&rowDestination != 0 {
		r.Destination = message.Destination{Exchange: d.string(), RoutingKey: d.string()}
		r.caller = d.string()
	}
	if mask&rowProgress != 0 {
		r.progress = progress{d.stage(), d.bool(), d.count(), d.count(), d.bool(), d.bool()}
	}
	if mask&rowAcceptedAt != 0 {
		r.acceptedAt += millis(d.int())
	}
	if mask&rowAt != 0 {
		r.at += millis(d.int())
	}
	if mask&rowRecord != 0 {
		r.record = extent{uint8(d.uint()), d.count(), d.fixed32()}
	}
	if mask&rowReason != 0 {
		r.reason = message.Reason{Code: message.ReasonCode(d.string()), AMQPCode: d.count(), Text: d.string()}
	}
	if mask&rowDeadPosition != 0 {
		r.deadPosition += uint64(d.int())
	}
	if mask&rowLane != 0 {
		r.lane = lane{d.uint(), d.uint()}
	}
	if r.terms = nil; mask&rowTerms != 0 {
		r.terms = spare
		d.terms(spare)
	}
}

func (d *decoder) stage() stage {
	n := d.uint()
	if n > uint64(failed) {
		d.fail()
	}
	return stage(n)
}
