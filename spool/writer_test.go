package spool

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// TestFailedCommit fails each commit of a short life in turn, both before its
// data is written and after, as a failed fsync does.
func TestFailedCommit(t *testing.T) {
	for _, written := range []bool{false, true} {
		for failing, reached := 1, true; reached; failing++ {
			options, commits := testOptions(t.TempDir()), 0
			options.commit = func(tx *bolt.Tx) error {
				if commits++; commits != failing {
					return tx.Commit()
				}
				if written {
					must(t, tx.Commit())
				}
				return syscall.EIO
			}
			shown, err := liveShortLife(options)
			if reached = commits >= failing; reached != errors.Is(err, syscall.EIO) || (reached && commits > failing) {
				t.Fatalf("with commit %d of %d failing, the spool ended with: %v", failing, commits, err)
			}

			s := open(t, testOptions(options.Dir))
			for id, state := range shown {
				if got := lookUp(t, s, id); got.Err != nil || (state != message.Pending && got.State != state) {
					t.Errorf("with commit %d failing, a message shown as %s is now %+v", failing, state, got)
				}
			}
		}
	}
}

// liveShortLife returns the last state that was shown of each accepted message.
func liveShortLife(options Options) (shown map[message.ID]message.State, err error) {
	s, err := Open(options)
	if err != nil {
		return nil, err
	}
	shown = map[message.ID]message.State{}
	for _, final := range []message.State{message.Acked, message.Returned, message.Failed} {
		receipts, err := tryAccept(s, to("a", []byte("body")))
		if err != nil {
			break
		}
		id := receipts[0].ID
		shown[id] = message.Pending
		s.Report(Report{Window: 1})
		select {
		case <-s.Claims():
			s.Report(Report{Outcomes: []Outcome{{Ticket: Ticket(id.Sequence()), State: final}}})
		case <-s.Done():
		}
		if lookups, err := s.Await(context.Background(), id); err == nil {
			shown[id] = lookups[0].State
		}
	}
	return shown, s.Close()
}

func TestReadersNeverSeeAnUnsyncedCommit(t *testing.T) {
	var failing atomic.Bool
	visible, fail := make(chan struct{}), make(chan struct{})
	options := testOptions(t.TempDir())
	options.commit = func(tx *bolt.Tx) error {
		if err := tx.Commit(); err != nil || !failing.Load() {
			return err
		}
		close(visible)
		<-fail
		return syscall.EIO
	}
	s, err := Open(options)
	must(t, err)
	id := accept(t, s, to("a", nil))[0]
	claim(t, s, 1)
	flush(t, s)

	failing.Store(true)
	s.Report(Report{Outcomes: []Outcome{{Ticket: Ticket(id.Sequence()), State: message.Acked}}})
	<-visible
	err = s.view(func(tx *bolt.Tx) error {
		defer close(fail)
		if r, _ := (&reader{ledger: ledgerBucket.in(tx)}).row(id.Sequence(), false); r.stage != acked {
			t.Error("bbolt did not show the commit early, so this test proves nothing")
		}
		return nil
	})
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("a read of a commit that failed returned %v", err)
	}
	if err := s.Close(); !errors.Is(err, syscall.EIO) {
		t.Errorf("Close returned %v, want the disk's error", err)
	}
}

func TestWriteRefusedForSpaceLosesNoOutcome(t *testing.T) {
	var full atomic.Bool
	options := testOptions(t.TempDir())
	options.commit = func(tx *bolt.Tx) error {
		if full.Load() {
			return &fs.PathError{Op: "write", Err: syscall.ENOSPC}
		}
		return tx.Commit()
	}
	s := open(t, options)
	id := accept(t, s, to("a", nil))[0]
	claim(t, s, 1)

	full.Store(true)
	s.Report(Report{Outcomes: []Outcome{{Ticket: Ticket(id.Sequence()), State: message.Acked}}})
	if _, err := tryAccept(s, to("a", nil)); !isFull(err) {
		t.Fatalf("on a full disk, Accept returned %v", err)
	}
	full.Store(false)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	lookups, err := s.Await(ctx, id)
	must(t, err)
	if lookups[0].State != message.Acked || s.Stats().Pending != 0 {
		t.Errorf("afterwards the message is %s, and %d are pending", lookups[0].State, s.Stats().Pending)
	}
	accept(t, s, to("a", nil))
}

func isFull(err error) bool {
	_, full := errors.AsType[*FullError](err)
	return full
}

func TestCleanCloseFlagsNothing(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	s.Report(Report{Window: 10})
	flush(t, s)
	id := accept(t, s, to("a", nil))[0] // claimed, but never taken by the relay
	closeAndCheck(t, s)

	if got := lookUp(t, open(t, options), id); got.MaybeDuplicated || got.State != message.Pending {
		t.Errorf("status is %+v", got)
	}
}

func TestRetryWaitsForItsTime(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	id := accept(t, s, to("a", nil))[0]
	claim(t, s, 1)
	due := time.Now().Add(100 * time.Millisecond).Truncate(time.Millisecond)
	s.Report(Report{Outcomes: []Outcome{{Ticket: Ticket(id.Sequence()), State: message.Pending, RetryAt: due, Reason: message.Reason{Code: message.Nacked}}}})
	if c := claim(t, s, 1)[0]; time.Now().Before(due) || c.Nacks != 1 {
		t.Errorf("claimed %v before it was due, with %d nacks", time.Until(due), c.Nacks)
	}
}
