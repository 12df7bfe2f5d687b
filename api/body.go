package api

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"spoolgate/internal/human"
)

const (
	maxBodyBytes    = 16 << 20
	maxRequestBytes = 64 << 20
	maxHeldBytes    = 256 << 20
	// memoryWait is how long a request may wait for others to free memory.
	memoryWait = 2 * time.Second

	// freeBytes of each request are read before it asks for memory. So small
	// requests never wait behind large ones, and a client that announces 64 MiB
	// and then trickles holds nothing.
	freeBytes = 16 << 10
	// progressBytes is how much of a large body must come in each readTimeout.
	progressBytes = 256 << 10
)

// memory bounds the request bytes that are held at once.
type memory struct {
	held  *semaphore.Weighted
	small sync.Pool
}

func newMemory() *memory {
	return &memory{
		held:  semaphore.NewWeighted(maxHeldBytes),
		small: sync.Pool{New: func() any { return new([freeBytes]byte) }},
	}
}

// requestBody is a request's bytes, and its share of the memory for them.
type requestBody struct {
	memory   *memory
	data     []byte
	small    *[freeBytes]byte
	reserved int64
}

// dropData frees the bytes, and keeps the share for what was made from them.
func (b *requestBody) dropData() {
	if b.small != nil {
		b.memory.small.Put(b.small)
	}
	b.data, b.small = nil, nil
}

func (b *requestBody) release() {
	b.dropData()
	if b.reserved > 0 {
		b.memory.held.Release(b.reserved)
		b.reserved = 0
	}
}

// read reads the body as it was sent. The caller must release b in any case.
func (b *requestBody) read(c *gin.Context, limit int) error {
	if c.Request.ContentLength > int64(limit) {
		return tooLarge(limit)
	}
	return b.readFrom(c, c.Request.Body, int(c.Request.ContentLength), limit)
}

// readJSON is read, with gzip undone and any byte-order mark dropped.
func (b *requestBody) readJSON(c *gin.Context) (err error) {
	switch encoding := strings.ToLower(c.GetHeader("Content-Encoding")); encoding {
	case "", "identity":
		err = b.read(c, maxRequestBytes)
	case "gzip", "x-gzip":
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(c.Request.Body); err != nil {
			return readProblem(err)
		}
		err = b.readFrom(c, unzipped, -1, maxRequestBytes)
	default:
		return newProblem(codeUnsupportedEncoding, "Content-Encoding %q is not supported; use gzip or none", shorten(encoding))
	}
	b.data = human.TrimBOM(b.data)
	return err
}

// readFrom takes a negative size for one that is not known.
func (b *requestBody) readFrom(c *gin.Context, source io.Reader, size, limit int) error {
	b.small = b.memory.small.Get().(*[freeBytes]byte)
	b.data = b.small[:0]
	for extendAt := progressBytes; ; {
		// Filling one byte more than fits shows a body that is over the limit.
		if len(b.data) == cap(b.data) {
			capacity := size + 1
			if size < 0 {
				capacity = min(4*cap(b.data), limit) + 1
			}
			if err := b.grow(c.Request.Context(), capacity); err != nil {
				return err
			}
		}
		n, err := source.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch {
		case len(b.data) > limit:
			return tooLarge(limit)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return readProblem(err)
		case len(b.data) >= extendAt:
			extendAt = len(b.data) + progressBytes
			extendDeadlines(c)
		}
	}
}

func (b *requestBody) grow(ctx context.Context, capacity int) error {
	more := int64(capacity) - b.reserved
	if !b.memory.held.TryAcquire(more) {
		ctx, cancel := context.WithTimeout(ctx, memoryWait)
		defer cancel()
		if b.memory.held.Acquire(ctx, more) != nil {
			return newProblem(codeOverloaded, "too many large requests are under way; send this one again")
		}
	}
	b.reserved += more
	data := append(make([]byte, 0, capacity), b.data...)
	b.dropData()
	b.data = data
	return nil
}

func extendDeadlines(c *gin.Context) {
	// These fail only on a closed connection, and then so does the next read.
	controller, now := http.NewResponseController(c.Writer), time.Now()
	_ = controller.SetReadDeadline(now.Add(readTimeout))
	_ = controller.SetWriteDeadline(now.Add(readTimeout + writeTimeout))
}

func tooLarge(limit int) *problem {
	return newProblem(codeTooLarge, "the request body is over the limit of %d MiB", limit>>20)
}

func readProblem(err error) *problem {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return newProblem(codeTimeout, "the request body came too slowly")
	}
	return newProblem(codeInvalid, "the request body cannot be read: %v", err)
}
