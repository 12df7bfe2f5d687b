package spool

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"spoolgate/internal/message"
)

func many(count int, m *draftMessage) []*draftMessage {
	return slices.Repeat([]*draftMessage{m}, count)
}

func TestFullSpoolDrainsAndAcceptsAgain(t *testing.T) {
	options := testOptions(t.TempDir())
	options.MaxBytes = 1 << 20
	s := open(t, options)
	m, accepted := to("a", make([]byte, 10_000)), 0
	var err error
	for ; err == nil && accepted < 200; accepted++ {
		_, err = tryAccept(s, m)
	}
	if !isFull(err) || !strings.Contains(err.Error(), fmt.Sprint(accepted-1, " pending messages")) {
		t.Fatalf("after %d messages, Accept returned %v", accepted, err)
	}
	settleAll(t, s, claim(t, s, accepted-1), message.Acked)
	accept(t, s, many(50, m)...)
}

func TestDeadLetterDoesNotPinItsNeighbours(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	const count, size = 2000, 1000
	accept(t, s, many(count, to("a", make([]byte, size)))...)
	claims := claim(t, s, count)
	for group := range slices.Chunk(claims, 100) {
		settleAll(t, s, group[:1], message.Returned)
		settleAll(t, s, group[1:], message.Acked)
	}
	if stats := s.Stats(); stats.DeadLetters != 20 || stats.UsedBytes > count*size/10 {
		t.Errorf("%d dead letters keep %d bytes in use", stats.DeadLetters, stats.UsedBytes)
	}
}

func TestReceiptsMakeWayOldestFirst(t *testing.T) {
	const room = 1 << 20
	atLimit := func(s *space) { s.maxBytes = room }
	onSmallDisk := func(s *space) { s.owned, s.spareDisk = headroom+room, func(*os.File) (int64, error) { return 0, nil } }
	for name, test := range map[string]struct {
		confine func(*space)
		keyed   bool
	}{"at the limit": {atLimit, false}, "among keys": {atLimit, true}, "on a small disk": {onSmallDisk, false}} {
		t.Run(name, func(t *testing.T) {
			s := open(t, testOptions(t.TempDir()))
			must(t, s.do(func(t *txn) {
				test.confine(&t.space)
				t.space.survey()
			}))
			var ids []message.ID
			for len(ids) < 80*blockRows { // about twice what fits
				var batch []*draftMessage
				for i := range blockRows {
					batch = append(batch, to(fmt.Sprintf("%0200d", len(ids)+i), nil))
				}
				if test.keyed {
					batch[1].IdempotencyKey = fmt.Sprint(len(ids))
				}
				ids = append(ids, accept(t, s, batch...)...)
				settleAll(t, s, claim(t, s, blockRows), message.Acked)
			}
			if oldest, newest := lookUp(t, s, ids[0]), lookUp(t, s, ids[len(ids)-1]); !errors.Is(oldest.Err, ErrGone) || newest.State != message.Acked {
				t.Errorf("the oldest is %+v and the newest %+v", oldest, newest)
			}
			if second := lookUp(t, s, ids[1]); test.keyed && second.State != message.Acked {
				t.Errorf("the oldest with a key is %+v", second)
			}
		})
	}
}

func TestRetention(t *testing.T) {
	options := testOptions(t.TempDir())
	options.Retention = Retention{Acked: time.Millisecond, Idempotency: time.Millisecond, DeadLetters: time.Millisecond}
	s := open(t, options)
	ids := accept(t, s, many(2*blockRows+1, to("a", []byte("body")))...)
	claims := claim(t, s, 2*blockRows)
	settleAll(t, s, claims[:3], message.Failed)
	settleAll(t, s, claims[3:], message.Acked)

	eventually(t, s, "all is swept", func() bool {
		return s.Stats().DeadLetters == 0 && s.synced.Load().totals.receiptBytes == 0
	})
	for i, want := range map[int]error{0: ErrGone, blockRows: ErrGone, 2 * blockRows: nil} {
		if got := lookUp(t, s, ids[i]); !errors.Is(got.Err, want) {
			t.Errorf("message %d is %+v, want %v", i, got, want)
		}
	}
	foreign, future := message.NewEpoch("test").ID(firstSequence), s.epochs.id(1000)
	for _, id := range []message.ID{foreign, future} {
		if got := lookUp(t, s, id); !errors.Is(got.Err, ErrNotFound) {
			t.Errorf("an ID that was never issued is %+v", got)
		}
	}
}

func TestOneCallerCannotFillTheSpoolWithHalfEmptyPages(t *testing.T) {
	options := testOptions(t.TempDir())
	options.MaxBytes = 1 << 20
	s, m := open(t, options), to("a", make([]byte, 1100))
	var err error
	for err == nil {
		batch := NewBatch(0)
		batch.Owner.Caller, batch.Half = "greedy", true
		batch.Add(&m.Message, &m.Terms)
		err = s.Accept(batch)
	}
	if _, ok := errors.AsType[*ShareError](err); !ok {
		t.Fatalf("the first refusal is %v", err)
	}
	accept(t, s, to("a", make([]byte, options.MaxBytes/3)))
}
