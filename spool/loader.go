package spool

import (
	bolt "go.etcd.io/bbolt"

	"spoolgate/internal/message"
)

// Loaded is a claim's message, or the reason why its record cannot be read.
type Loaded struct {
	message.Message
	Corrupt error
}

// Loader reads claimed messages into memory that it reuses.
type Loader struct {
	spool   *Spool
	records []byte
	loaded  []Loaded
}

// NewLoader returns a loader for one goroutine.
func (s *Spool) NewLoader() *Loader { return &Loader{spool: s} }

// Load returns the claims' messages, which are valid until the next call. An
// error means that the spool has stopped.
func (l *Loader) Load(claims []*Claim) ([]Loaded, error) {
	size := 0
	for _, c := range claims {
		size += c.Size()
	}
	records := l.records[:0]
	if size > cap(records) {
		records = make([]byte, 0, size)
		const largestReused = 1 << 20
		if size <= largestReused {
			l.records = records
		}
	}
	clear(l.loaded)
	l.loaded = l.loaded[:0]

	// Claims are synced before they are handed out, so there is no need to wait.
	_, err := l.spool.viewUnsynced(func(tx *bolt.Tx) error {
		blobs := blobsBucket.in(tx)
		var blob []byte
		for i, c := range claims {
			if i == 0 || c.record.blob != claims[i-1].record.blob {
				blob = readBlob(blobs, c.record.blob)
			}
			var m message.Message
			record, err := c.record.in(blob)
			if err == nil {
				records = append(records, record...)
				m, err = decodeRecord(records[len(records)-len(record):])
			}
			m.Destination = c.Destination
			l.loaded = append(l.loaded, Loaded{m, err})
		}
		return nil
	})
	return l.loaded, err
}
