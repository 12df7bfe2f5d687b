package subscription

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"
)

// fingerprint is the same for every copy of a message. It is zero for a message
// that cannot be told from another.
type fingerprint [16]byte

// fingerprint goes by the header, if the message has it, and else by the
// gateway's ID and the body: a consumer may pass the ID on with a new body.
func (p *Parcel) fingerprint(header string) fingerprint {
	name, body := "", []byte(nil)
	if header != "" {
		name = textOf(p.delivery.Headers.Get(header))
	}
	kind := byte('h')
	if name == "" {
		if !p.identified {
			return fingerprint{}
		}
		kind, name, body = 'i', p.ID, p.Body
	}
	var scratch [sha256.Size * 2]byte
	hash := sha256.New()
	hash.Write(append(binary.AppendUvarint(append(scratch[:0], kind), uint64(len(name))), name...))
	hash.Write(body)
	return fingerprint(hash.Sum(scratch[:0]))
}

// generationSize bounds a subscription's memory of successes to twice as many.
const generationSize = 250_000

// successes remembers which messages the endpoint has taken. It forgets a whole
// generation at a time, which needs no list in order of age.
type successes struct {
	window time.Duration

	mu         sync.Mutex
	young, old map[fingerprint]time.Duration // since epoch
	epoch      time.Time
	youngSince time.Duration
}

func newSuccesses(window time.Duration) *successes {
	return &successes{window: window, young: map[fingerprint]time.Duration{}, epoch: time.Now()}
}

func (s *successes) add(f fingerprint) {
	if f == (fingerprint{}) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Since(s.epoch)
	if len(s.young) >= generationSize || now-s.youngSince > s.window {
		s.old, s.young, s.youngSince = s.young, map[fingerprint]time.Duration{}, now
	}
	s.young[f] = now
}

func (s *successes) has(f fingerprint) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, found := s.young[f]
	if !found {
		at, found = s.old[f]
	}
	return found && time.Since(s.epoch)-at <= s.window
}
