package spool

import (
	"errors"
	"strconv"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

func keyed(from, count int) (messages []*draftMessage) {
	for i := range count {
		messages = append(messages, to("a", nil).under(message.Terms{IdempotencyKey: strconv.Itoa(from + i)}))
	}
	return messages
}

// TestKeysSurviveMerging has enough changes to merge every shard and trim the log.
func TestKeysSurviveMerging(t *testing.T) {
	options := testOptions(t.TempDir())
	s, err := Open(options)
	must(t, err)
	ids := accept(t, s, keyed(0, 2000)...)
	const rounds = 40
	for range rounds {
		must(t, s.do(func(t *txn) {
			for i := range 8 * shardChanges {
				t.setKey(keyHash{byte(i)}, 0)
			}
		}))
	}
	ids = append(ids, accept(t, s, keyed(2000, 100)...)...)
	must(t, s.view(func(tx *bolt.Tx) error {
		const mostEntries = (keyShards + 8) * (shardChanges*len(keyHash{})/keyLogValue + 4)
		if entries, keys := countKeys(keyLogBucket.in(tx)), countKeys(keysBucket.in(tx)); entries > mostEntries || keys != 2000 {
			t.Errorf("the log holds %d entries, and the bucket %d keys", entries, keys)
		}
		if kt, err := readKeyLog(tx); err != nil || kt.debt >= shardChanges {
			t.Errorf("a restart would merge %d changes again (%v)", kt.debt, err)
		}
		return nil
	}))
	closeAndCheck(t, s)

	receipts, err := tryAccept(open(t, options), keyed(0, len(ids))...)
	must(t, err)
	for i, got := range receipts {
		if !got.Duplicate || got.ID != ids[i] {
			t.Fatalf("the repeat of key %d got %+v", i, got)
		}
	}
}

func TestRepeatSucceedsWhereNewMessagesAreRefused(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	id := accept(t, s, keyed(0, 1)...)[0]
	must(t, s.SetDraining(true))
	if got := accept(t, s, keyed(0, 1)...)[0]; got != id {
		t.Errorf("the repeat got %s, want %s", got, id)
	}
	_, err := tryAccept(s, keyed(0, 2)...)
	expectError(t, err, ErrDraining)
}

func TestKeyOutlivesAShortReceiptRetention(t *testing.T) {
	options := testOptions(t.TempDir())
	options.Retention.Acked = time.Millisecond
	s := open(t, options)
	ids := accept(t, s, append(keyed(0, 1), many(blockRows, to("a", nil))...)...)
	settleAll(t, s, claim(t, s, len(ids)), message.Acked)
	eventually(t, s, "the plain receipts are swept", func() (swept bool) {
		must(t, s.view(func(tx *bolt.Tx) error { swept = countKeys(receiptsIndex.in(tx)) == 0; return nil }))
		return swept
	})
	if got := lookUp(t, s, ids[0]); got.State != message.Acked || !errors.Is(lookUp(t, s, ids[1]).Err, ErrGone) {
		t.Errorf("the keyed message is %+v", got)
	}
}

func TestKeyIsFreeAfterItsRetention(t *testing.T) {
	options := testOptions(t.TempDir())
	options.Retention = Retention{Acked: time.Millisecond, Idempotency: time.Millisecond}
	s := open(t, options)
	ids := accept(t, s, keyed(0, blockRows)...)
	settleAll(t, s, claim(t, s, blockRows), message.Acked)
	eventually(t, s, "the receipts are swept", func() bool { return s.synced.Load().totals.keyBytes == 0 })
	if again := accept(t, s, keyed(0, 1)...)[0]; again == ids[0] {
		t.Error("the key still names its first message")
	}
}

func TestOtherKeyOwnersConflictWhileKeysLive(t *testing.T) {
	options := testOptions(t.TempDir())
	reopen := func(owners string, use func(*Spool)) error {
		options.KeyOwners = owners
		s, err := Open(options)
		must(t, err)
		defer closeAndCheck(t, s)
		use(s)
		return s.KeyOwnersConflict()
	}
	must(t, reopen("a", func(s *Spool) { accept(t, s, to("plain", nil)) }))
	must(t, reopen("a,b", func(s *Spool) { accept(t, s, keyed(0, 1)...) }))
	if reopen("a,b,c", func(*Spool) {}) == nil {
		t.Error("other owners were accepted with a key live")
	}
	must(t, reopen("a,b", func(*Spool) {}))
}

func TestHandBackFreesTheKeyOfADiscardedMessage(t *testing.T) {
	s := open(t, testOptions(t.TempDir()))
	id := accept(t, s, keyed(0, 1)...)[0]
	settleAll(t, s, claim(t, s, 1), message.Returned)
	must(t, s.Discard(id))
	must(t, s.HandBack(id))
	if accept(t, s, keyed(0, 1)...)[0] == id {
		t.Error("the key still names the message that was handed back")
	}
}

func TestNewSpoolTakesItsKeyOwnersWhateverTheRetention(t *testing.T) {
	options := specimenOptions(t.TempDir())
	options.KeyOwners = "a,b"
	s := open(t, options)
	accept(t, s, keyed(0, 1)...)
	must(t, s.KeyOwnersConflict())
}
