package spool

import "fmt"

// blockRows is how many consecutive messages share one value in the ledger.
const blockRows = 128

// firstSequence leaves zero free to mean no message.
const firstSequence = blockRows

// block is the decoded rows of the messages from number*blockRows on.
type block struct {
	number uint64
	rows   []row

	// What the transaction's buckets hold for this block, so that saving it
	// writes only the difference.
	entries []indexEntry
	usage   usage

	unindexed, unsaved bool
}

// sequence returns the sequence number of the row in a slot.
func (b *block) sequence(slot int) uint64 { return b.number*blockRows + uint64(slot) }

func locate(sequence uint64) (number uint64, slot int) {
	return sequence / blockRows, int(sequence % blockRows)
}

// appendBlock encodes a block. The checksum covers its number too, so that a
// damaged key cannot give these rows to other messages.
func appendBlock(buf []byte, b *block) []byte {
	start := len(buf)
	buf = appendUint(buf, b.number)
	prev := &row{}
	for i := range b.rows {
		buf = appendRow(buf, &b.rows[i], prev)
		prev = &b.rows[i]
	}
	return seal(buf, start)
}

// openBlock checks a ledger value and returns a decoder at its first row.
func openBlock(number uint64, value []byte) (decoder, error) {
	data, err := unseal(value)
	d := decoder{data: data}
	if err != nil || d.uint() != number {
		return d, fmt.Errorf("%w: ledger block %d: %w", ErrDamaged, number, errChecksum)
	}
	d.text = string(d.data)
	return d, nil
}

// decodeRows appends a ledger value's rows to rows.
func decodeRows(rows []row, number uint64, value []byte) ([]row, error) {
	d, err := openBlock(number, value)
	if err != nil {
		return nil, err
	}
	var r row
	var spare terms
	for len(d.data) > 0 && len(rows) < blockRows {
		if d.advance(&r, &spare); r.terms != nil {
			r.terms = new(spare)
		}
		rows = append(rows, r)
	}
	return rows, d.err
}

// decodeRow returns one row of a ledger value.
func decodeRow(sequence uint64, value []byte) (r row, err error) {
	number, slot := locate(sequence)
	d, err := openBlock(number, value)
	if err != nil {
		return r, err
	}
	var spare terms
	for range slot + 1 {
		d.advance(&r, &spare)
	}
	return r, d.err
}
