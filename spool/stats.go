package spool

import (
	"sync"
	"time"
)

// Stats sums a spool up.
type Stats struct {
	Pending, PendingBytes        int64
	DeadLetters, DeadLetterBytes int64
	KeyBytes, ReceiptBytes       int64
	UsedBytes, MaxBytes          int64
	// OldestPending is how long the oldest message that is due has waited.
	OldestPending time.Duration
	// UntilFull is at the last minute's rate, and zero unless the spool grows.
	UntilFull time.Duration
	// Accepted and Settled count from Open.
	Accepted, Settled int64
	Pauses            []Pause
	Draining          bool
}

// Stats returns the figures as of the last commit.
func (s *Spool) Stats() Stats {
	synced := s.synced.Load()
	u := synced.totals.usage
	stats := Stats{
		Pending: u.pending, PendingBytes: u.pendingBytes,
		DeadLetters: u.dead, DeadLetterBytes: u.deadBytes,
		KeyBytes: u.keyBytes, ReceiptBytes: u.receiptBytes,
		UsedBytes: synced.usedBytes, MaxBytes: s.options.MaxBytes,
		UntilFull: s.growth.untilFull(),
		Accepted:  synced.accepted, Settled: synced.settled,
		Pauses:   synced.pauses.list,
		Draining: synced.draining,
	}
	if synced.oldestPending != 0 {
		stats.OldestPending = max(time.Since(synced.oldestPending.time()), 0)
	}
	return stats
}

// growth follows the bytes that the spool cannot free by itself.
type growth struct {
	mu       sync.Mutex
	samples  []growthSample
	capacity int64
}

type growthSample struct {
	at    millis
	bytes int64
}

func (g *growth) sample(now millis, bytes, capacity int64) {
	const kept = 60
	g.mu.Lock()
	defer g.mu.Unlock()
	g.samples, g.capacity = append(g.samples[max(len(g.samples)-kept, 0):], growthSample{now, bytes}), capacity
}

func (g *growth) untilFull() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.samples) == 0 {
		return 0
	}
	first, last := g.samples[0], g.samples[len(g.samples)-1]
	// A few pages come and go with every commit.
	const noise = 16 * pageSize
	if last.bytes-first.bytes <= noise || last.at <= first.at {
		return 0
	}
	left := float64(last.at-first.at) * float64(g.capacity-last.bytes) / float64(last.bytes-first.bytes)
	const aYear = 365 * 24 * 3600e3
	return time.Duration(min(max(left, 1), aYear)) * time.Millisecond
}
