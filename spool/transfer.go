package spool

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// Entry is a pending message or a dead letter, on its way between spools.
type Entry struct {
	Status  message.Status
	Message message.Message
	VHost   string

	Partition string
	// Digest and Order are hashes, which mean the same in every spool.
	Digest, Order uint64
	HoldOnFailure bool
	DueAt         time.Time
	TTL           time.Duration
}

// Export gives emit each pending message and dead letter in a spool that is not
// in use, in the order accepted. It reads past damage, and tells lost what it
// had to leave out.
func Export(dir string, emit func(*Entry) error, lost func(what string)) error {
	err := viewFile(filepath.Join(dir, fileName), func(tx *bolt.Tx) error {
		if err := checkExtent(tx); err != nil {
			lost(fmt.Sprintf("perhaps the latest changes: %v", err))
		}
		if err := checkFormat(tx); err != nil {
			return err
		}
		identity, identityErr := readIdentity(tx)
		epochs, err := readEpochs(tx)
		if err := errors.Join(identityErr, err); err != nil {
			return err
		}
		totals, err := readTotals(tx)
		if err != nil {
			lost(fmt.Sprintf("the count of messages, so any that are unreadable go unreported: %v", err))
			if last, _ := ledgerBucket.in(tx).Cursor().Last(); last != nil {
				totals.nextSequence = (lastPart(last) + 1) * blockRows
			}
		}
		e := exporter{reader{tx: tx, ledger: ledgerBucket.in(tx), epochs: epochs}, identity.VHost, emit, lost, totals.pending + totals.dead}
		return e.run(totals.nextSequence)
	})
	return describe(dir, err)
}

type exporter struct {
	reader
	vhost  string
	emit   func(*Entry) error
	lost   func(what string)
	unseen int64
}

// run asks for each block by number, since a cursor cannot pass a bad page.
func (e *exporter) run(nextSequence uint64) error {
	var damage error
	for number := uint64(firstSequence / blockRows); number*blockRows < nextSequence; number++ {
		number = e.skipForgotten(number, nextSequence/blockRows)
		var b *block
		if err := guard(func() (err error) { b, err = e.block(number); return err }); err != nil {
			damage = err
			continue
		}
		for slot := range b.rows {
			if err := e.export(b.sequence(slot), slot); err != nil {
				return err
			}
		}
	}
	if e.unseen > 0 {
		e.lost(fmt.Sprintf("%d messages, whose IDs are lost with them: %v", e.unseen, cmp.Or(damage, ErrDamaged)))
	}
	return nil
}

// skipForgotten returns the next block that is stored, so that the work does not
// grow with all that the spool has ever held. Where there is damage it skips none.
func (e *exporter) skipForgotten(number, last uint64) uint64 {
	next := last
	err := guard(func() (err error) {
		if k, value := e.ledger.Cursor().Seek(key(number)); k != nil {
			next = lastPart(k)
			_, err = openBlock(next, value)
		}
		return err
	})
	if err != nil {
		return number
	}
	return max(next, number)
}

func (e *exporter) export(sequence uint64, slot int) error {
	r := &e.last.rows[slot]
	if !r.needsRecord() {
		return nil
	}
	e.unseen--
	entry := Entry{Status: e.status(sequence, r), VHost: e.vhost}
	if err := guard(func() (err error) { entry.Message, err = e.message(slot, true); return err }); err != nil {
		e.lost(fmt.Sprintf("message %s to %q/%q: %v", entry.Status.ID, r.Exchange, r.RoutingKey, err))
		return nil
	}
	// A backup's messages, like claimed ones, may have been sent since.
	entry.Status.MaybeDuplicated = r.duplicated || r.stage == claimed || metaBucket.in(e.tx).Get(backupKey) != nil
	entry.Status.Reason, entry.Status.DeliverAt = r.reason, time.Time{}
	if t := r.terms; t != nil {
		entry.Partition, entry.Digest, entry.Order, entry.HoldOnFailure = t.partition, t.digest, t.order, t.holdOnFailure
		entry.DueAt, entry.TTL = t.dueAt.time(), time.Duration(t.ttl)*time.Millisecond
	}
	return e.emit(&entry)
}

// IdentityOf says whose the spool in dir is, and the Options.KeyOwners that it
// last took on. It must not be in use.
func IdentityOf(dir string) (id Identity, keyOwners string, err error) {
	err = inspect(filepath.Join(dir, fileName), func(tx *bolt.Tx) (err error) {
		totals, totalsErr := readTotals(tx)
		keyOwners = totals.keyOwners
		id, err = readIdentity(tx)
		return errors.Join(totalsErr, err)
	})
	return id, keyOwners, describe(dir, err)
}

// Import stores entries under their own IDs, in one commit. It passes over the
// IDs that it knows, so it may be repeated, and returns how many were new.
func (s *Spool) Import(entries []Entry) (added int, err error) {
	batch := &Batch{}
	for i := range entries {
		e := &entries[i]
		it := batch.add(&e.Message, e.Status.Caller)
		it.progress = progress{stage: finalStages[e.Status.State], duplicated: e.Status.MaybeDuplicated, attempts: e.Status.Attempts}
		it.acceptedAt, it.at, it.reason = millisOf(e.Status.AcceptedAt), millisOf(e.Status.SettledAt), e.Status.Reason
		it.terms = &terms{
			idempotencyKey: e.Status.IdempotencyKey, partition: e.Partition, digest: e.Digest,
			order: e.Order, holdOnFailure: e.HoldOnFailure,
			dueAt: millisOf(e.DueAt), ttl: millis(e.TTL.Milliseconds()), importedID: e.Status.ID,
		}
	}
	err = s.do(func(t *txn) {
		seen := map[message.ID]bool{}
		for i := range batch.items {
			id := batch.items[i].terms.importedID
			batch.items[i].Duplicate = seen[id] || t.epochs.issued(id, t.totals.nextSequence) || t.getKey(hashImport(id)) != 0
			seen[id] = true
		}
		if batch.refusal = t.admit(batch); batch.refusal == nil {
			t.storeNew(batch, t.placeImported)
		}
	})
	if err := cmp.Or(err, batch.refusal); err != nil {
		return 0, err
	}
	return batch.stored, nil
}

var finalStages = map[message.State]stage{message.Returned: returned, message.Failed: failed}

func (t *txn) placeImported(sequence uint64, r *row, _ *item) {
	t.setKey(hashImport(r.terms.importedID), sequence)
	if r.keyed() {
		if _, holder := t.findKey(r.keyHash()); holder == nil || holder.isReceipt() {
			t.setKey(r.keyHash(), sequence)
		}
	}
	if !r.stage.final() {
		t.schedule(sequence, r, 0)
		return
	}
	if r.ordered() {
		t.link(sequence, r)
	}
	t.bury(sequence, r)
}
