package spool

import (
	"fmt"
	"sort"

	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// epochs says which run issued each sequence number. It has an entry for each
// run that accepted a message, and is not changed after Open.
type epochs []epochStart

type epochStart struct {
	first uint64
	epoch message.Epoch
}

// id returns the ID that was, or will be, issued for a sequence number.
func (es epochs) id(sequence uint64) message.ID {
	i := len(es) - 1
	if sequence < es[i].first {
		i = sort.Search(i, func(i int) bool { return es[i+1].first > sequence })
	}
	return es[i].epoch.ID(sequence)
}

// issued reports whether id is what this spool gave its sequence number.
func (es epochs) issued(id message.ID, nextSequence uint64) bool {
	sequence := id.Sequence()
	return sequence >= firstSequence && sequence < nextSequence && es.id(sequence) == id
}

// idOf returns a row's ID, which an import may have brought from elsewhere.
func (es epochs) idOf(sequence uint64, r *row) message.ID {
	if r.imported() {
		return r.terms.importedID
	}
	return es.id(sequence)
}

func readEpochs(tx *bolt.Tx) (es epochs, err error) {
	err = epochsBucket.in(tx).ForEach(func(_, value []byte) error {
		data, err := unseal(value)
		if err != nil {
			return fmt.Errorf("%w: epochs: %w", ErrDamaged, err)
		}
		d := decoder{data: data}
		start := epochStart{first: d.uint()}
		d.fill(start.epoch[:])
		es = append(es, start)
		return d.err
	})
	return es, err
}

// beginEpoch gives the messages accepted from now on IDs of their own.
func (t *txn) beginEpoch(replica string) {
	first, epoch := t.totals.nextSequence, message.NewEpoch(replica)
	t.put(epochsBucket, key(first), seal(append(appendUint(nil, first), epoch[:]...), 0))
	var err error
	t.epochs, err = readEpochs(t.tx)
	t.check(err)
}
