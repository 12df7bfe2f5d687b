package spool

// usage counts what a block, or the whole spool, holds.
type usage struct {
	pending, pendingBytes int64
	dead, deadBytes       int64
	// The ledger's bytes. Plain receipts can make way for messages, and keys cannot.
	keyBytes, receiptBytes int64
	keyed                  int64 // pending or dead, with a key of either kind
	paddingBytes           int64 // the rest of the blobs' last pages
}

func (u *usage) counters() [8]*int64 {
	return [...]*int64{&u.pending, &u.pendingBytes, &u.dead, &u.deadBytes, &u.receiptBytes, &u.keyBytes, &u.keyed, &u.paddingBytes}
}

// replace takes one part's old usage out of a total and adds its new one.
func (u *usage) replace(before, after usage) {
	b, a := before.counters(), after.counters()
	for i, total := range u.counters() {
		*total += *a[i] - *b[i]
	}
}

// usageOf divides a block's size evenly among its rows, but for the text of keys.
func usageOf(b *block, encodedSize int) (u usage) {
	var kept, keys, receipts, keyText int64
	for i := range b.rows {
		r := &b.rows[i]
		if r.stage != forgotten {
			kept++
		}
		if r.keyed() {
			keys++
			keyText += int64(len(r.terms.idempotencyKey) + len(r.terms.partition))
		} else if r.isReceipt() {
			receipts++
		}
		if r.needsRecord() && (r.keyed() || r.ordered()) {
			u.keyed++
		}
		switch {
		case r.stage.pending():
			u.pending++
			u.pendingBytes += int64(r.record.size)
		case r.deadPosition != 0:
			u.dead++
			u.deadBytes += int64(r.record.size)
		}
	}
	for _, rows := range b.blobs {
		u.paddingBytes += padding(rows)
	}
	if shared := int64(encodedSize) - keyText; kept > 0 {
		u.keyBytes, u.receiptBytes = keyText+shared*keys/kept, shared*receipts/kept
	}
	return u
}
