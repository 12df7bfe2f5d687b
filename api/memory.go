package api

import (
	"bytes"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"spoolgate/internal/wire"
)

const (
	maxHeldBytes = 256 << 20
	// A quarter of that is kept for requests of up to mediumBytes, so that large
	// ones, however slow, cannot starve them.
	mediumBytes = 1<<20 + 1

	// A message of 20 bytes takes 500 on its way to the spool, and 150 while its
	// caller waits. So those in batches are counted as well.
	maxHeldMessages    = 200_000
	maxAwaitedMessages = 500_000

	// memoryWait is how long a request may wait for others to free memory.
	memoryWait = 2 * time.Second
)

// memory bounds what requests hold at once.
type memory struct {
	medium, large     *semaphore.Weighted // of bytes
	messages, awaited *semaphore.Weighted
	small             sync.Pool
}

func newMemory() *memory {
	return &memory{
		medium:   semaphore.NewWeighted(maxHeldBytes / 4),
		large:    semaphore.NewWeighted(maxHeldBytes - maxHeldBytes/4),
		messages: semaphore.NewWeighted(maxHeldMessages),
		awaited:  semaphore.NewWeighted(maxAwaitedMessages),
		small:    sync.Pool{New: func() any { return new([freeBytes]byte) }},
	}
}

func (m *memory) poolFor(size int64) *semaphore.Weighted {
	if size <= mediumBytes {
		return m.medium
	}
	return m.large
}

// mostMessages bounds the envelopes in a batch without decoding it.
func mostMessages(batch []byte) int64 {
	return int64(min(bytes.Count(batch, []byte("{")), wire.MaxBatchMessages))
}

func acquire(ctx context.Context, pool *semaphore.Weighted, share int64) error {
	if pool.TryAcquire(share) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, memoryWait)
	defer cancel()
	if pool.Acquire(ctx, share) != nil {
		return newProblem(codeOverloaded, "too many large requests are under way; send this one again")
	}
	return nil
}
