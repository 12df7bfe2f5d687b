package spool

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

func exportAll(t *testing.T, dir string) (entries []Entry, losses []string) {
	t.Helper()
	must(t, Export(dir, func(e *Entry) error { entries = append(entries, *e); return nil }, func(what string) { losses = append(losses, what) }))
	return entries, losses
}

func TestImportKeepsIDsKeysOrderAndDelays(t *testing.T) {
	from := testOptions(t.TempDir())
	s, err := Open(from)
	must(t, err)
	ordered := message.Terms{OrderingKey: "o", HoldOnFailure: true}
	ids := accept(t, s, to("a", []byte("dead")).under(ordered), to("a", []byte("behind")).under(ordered),
		to("a", nil).under(message.Terms{IdempotencyKey: "0", DeliverAt: time.Now().Add(time.Hour)}))
	settleAll(t, s, claim(t, s, 1), message.Returned)
	closeAndCheck(t, s)
	entries, losses := exportAll(t, from.Dir)

	heir := open(t, testOptions(t.TempDir()))
	accept(t, heir, to("a", nil).under(message.Terms{DeliverAt: time.Now().Add(time.Hour)}))
	for _, want := range []int{3, 0} {
		if added, err := heir.Import(entries); err != nil || added != want || losses != nil {
			t.Fatalf("imported %d (%v, %v), want %d", added, err, losses, want)
		}
	}
	if got := lookUp(t, heir, ids[1]); got.Reason.Code != message.OrderedBehind || got.ID != ids[1] {
		t.Errorf("the second is %+v", got)
	}
	if again := accept(t, heir, keyed(0, 1)...)[0]; again != ids[2] || lookUp(t, heir, again).Reason.Code != message.Delayed {
		t.Errorf("a repeat of the delayed message got %+v", lookUp(t, heir, again))
	}
	must(t, heir.Discard(ids[0]))
	if c := claim(t, heir, 1)[0]; c.ID != ids[1] || string(load(t, heir, c).Body) != "behind" {
		t.Errorf("claimed %+v", c)
	}
}

func TestExportPassesOverForgottenBlocks(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	first := accept(t, s, many(blockRows, to("a", nil))...)
	// Asking for each block that a spool of this age has had would take hours.
	must(t, s.do(func(tx *txn) { tx.totals.nextSequence, tx.wrote = 1<<45, true }))
	last := accept(t, s, to("a", nil))
	closeAndCheck(t, s)

	entries, losses := exportAll(t, options.Dir)
	if len(entries) != blockRows+1 || losses != nil || entries[0].Status.ID != first[0] || entries[blockRows].Status.ID != last[0] {
		t.Errorf("exported %d of %d (%v)", len(entries), blockRows+1, losses)
	}
}

func TestExportDoesWithoutTheTotals(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	ids := accept(t, s, many(blockRows+1, to("a", nil))...)
	closeAndCheck(t, s)
	db, err := openBolt(filepath.Join(options.Dir, fileName), &bolt.Options{})
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return metaBucket.in(tx).Put(totalsKey, []byte("damaged")) }))
	must(t, db.Close())

	if entries, losses := exportAll(t, options.Dir); len(entries) != len(ids) || len(losses) != 1 {
		t.Errorf("exported %d of %d (%v)", len(entries), len(ids), losses)
	}
}

func TestExportReadsPastEachZeroedPage(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	const count = 8 * blockRows
	for range count / 32 {
		accept(t, s, many(32, to("a", bytes.Repeat([]byte("x"), 100)))...)
	}
	closeAndCheck(t, s)
	path := filepath.Join(options.Dir, fileName)
	whole, err := os.ReadFile(path)
	must(t, err)
	whole = whole[:len(bytes.TrimRight(whole, "\x00"))/pageSize*pageSize+2*pageSize]

	salvaged := 0
	for page := range len(whole) / pageSize {
		damaged := slices.Clone(whole)
		clear(damaged[page*pageSize:][:pageSize])
		must(t, os.WriteFile(path, damaged, 0o600))
		saved, complained := 0, false
		err := Export(options.Dir, func(*Entry) error { saved++; return nil }, func(string) { complained = true })
		if (err != nil && !errors.Is(err, ErrDamaged)) || (saved < count && !complained && err == nil) {
			t.Fatalf("with page %d zeroed, %d were saved without a word (%v)", page, saved, err)
		}
		if saved > 0 && saved < count {
			salvaged++
		}
	}
	if salvaged == 0 {
		t.Error("no damage was ever read past")
	}
}

func TestRestoreFlagsPendingMessagesAndReusesNoID(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	before := accept(t, s, to("a", []byte("body")))[0]
	backup, err := s.Backup(t.Context())
	must(t, err)
	defer backup.Close()
	after := accept(t, s, to("a", nil))[0]

	options := testOptions(filepath.Join(t.TempDir(), "restored"))
	must(t, Restore(options.Dir, backup))
	if Restore(options.Dir, backup) == nil {
		t.Error("a restore replaced a spool")
	}
	restored := open(t, options)
	if fresh := accept(t, restored, to("a", nil))[0]; fresh == after || lookUp(t, restored, fresh).MaybeDuplicated {
		t.Errorf("the next message is %+v", lookUp(t, restored, fresh))
	}
	if got := lookUp(t, restored, before); !got.MaybeDuplicated || !errors.Is(lookUp(t, restored, after).Err, ErrNotFound) {
		t.Errorf("the restored message is %+v", got)
	}
}

func TestCompactGivesDiskBack(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	ids := accept(t, s, many(200, to("a", make([]byte, 50_000)))...)
	settleAll(t, s, claim(t, s, 199), message.Acked)
	if _, _, err := Compact(options.Dir); err == nil {
		t.Error("a spool in use was compacted")
	}
	closeAndCheck(t, s)

	before, after, err := Compact(options.Dir)
	if err != nil || after > before/4 {
		t.Fatalf("the file went from %d to %d bytes (%v)", before, after, err)
	}
	s = open(t, options)
	if c := claim(t, s, 1)[0]; c.ID != ids[199] || len(load(t, s, c).Body) != 50_000 || lookUp(t, s, ids[0]).State != message.Acked {
		t.Errorf("claimed %+v", c)
	}
}
