package api

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"spoolgate/internal/human"
	"spoolgate/internal/wire"
)

const (
	maxBodyBytes    = wire.MaxBodyBytes
	maxRequestBytes = wire.MaxRequestBytes

	// freeBytes of each request are read before it asks for memory. So small
	// requests never wait behind large ones, and a client that announces 64 MiB
	// and then trickles holds nothing.
	freeBytes = 16 << 10
	// progressBytes is how much of a large body must come in each readTimeout.
	progressBytes = 256 << 10
)

// requestBody is a request's bytes, and its share of the memory for them.
type requestBody struct {
	memory   *memory
	data     []byte
	small    *[freeBytes]byte
	reserved int64
	unzipped bool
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
	b.setShare(0)
}

func (b *requestBody) setShare(size int64) {
	if b.reserved > 0 {
		b.memory.poolFor(b.reserved).Release(b.reserved)
	}
	b.reserved = size
}

func (b *requestBody) readMessage(r request) error { return b.read(r, maxBodyBytes) }
func (b *requestBody) readJSON(r request) error    { return b.readText(r, maxRequestBytes) }

// handOver returns a reader that releases the body once it has all been read,
// and a function that does so regardless. Another goroutine may use the reader.
func (b *requestBody) handOver() (reader io.Reader, release func()) {
	share := &requestBody{memory: b.memory, reserved: b.reserved}
	handed := &releasingReader{*bytes.NewReader(b.data), sync.OnceFunc(share.release)}
	b.data, b.small, b.reserved = nil, nil, 0
	return handed, handed.release
}

type releasingReader struct {
	source  bytes.Reader
	release func()
}

func (r *releasingReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.source.Len() == 0 {
		r.source.Reset(nil)
		r.release()
	}
	return n, err
}

// read reads the body as it was sent. The caller must release b in any case.
func (b *requestBody) read(r request, limit int) error {
	if r.Request.ContentLength > int64(limit) {
		return tooLarge(limit)
	}
	return b.readFrom(r, r.Request.Body, int(r.Request.ContentLength), limit)
}

// readText is read, with gzip undone and any byte-order mark dropped.
func (b *requestBody) readText(r request, limit int) (err error) {
	switch encoding := strings.ToLower(r.GetHeader("Content-Encoding")); encoding {
	case "", "identity":
		err = b.read(r, limit)
	case "gzip", "x-gzip":
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(r.Request.Body); err != nil {
			return readProblem(err)
		}
		b.unzipped = true
		err = b.readFrom(r, unzipped, -1, limit)
	default:
		return newProblem(codeUnsupportedEncoding, "Content-Encoding %q is not supported; use gzip or none", shorten(encoding))
	}
	b.data = human.TrimBOM(b.data)
	return err
}

// readFrom takes a negative size for one that is not known.
func (b *requestBody) readFrom(r request, source io.Reader, size, limit int) error {
	b.small = b.memory.small.Get().(*[freeBytes]byte)
	b.data = b.small[:0]
	for extendAt := progressBytes; ; {
		// Filling one byte more than fits shows a body that is over the limit.
		if len(b.data) == cap(b.data) {
			capacity := size + 1
			if size < 0 {
				capacity = min(4*(cap(b.data)/freeBytes*freeBytes), limit) + 1
			}
			if err := b.grow(r.Request.Context(), capacity); err != nil {
				return err
			}
		}
		n, err := source.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch {
		case len(b.data) > limit:
			return tooLarge(limit)
		case errors.Is(err, io.EOF):
			// gzip reaches the body's end before its own. A deadline set since then
			// would cancel this request's wait, and the later ones on its connection.
			if extendAt > progressBytes {
				_ = http.NewResponseController(r.Writer).SetReadDeadline(time.Time{})
			}
			return nil
		case err != nil:
			return readProblem(err)
		case len(b.data) >= extendAt:
			extendAt = len(b.data) + progressBytes
			extendDeadlines(r)
		}
	}
}

// reserve raises the request's share of memory to size.
func (b *requestBody) reserve(ctx context.Context, size int) error {
	share := int64(size)
	if err := acquire(ctx, b.memory.poolFor(share), share); err != nil {
		return err
	}
	b.setShare(share)
	return nil
}

func (b *requestBody) grow(ctx context.Context, capacity int) error {
	if err := b.reserve(ctx, capacity); err != nil {
		return err
	}
	data := append(make([]byte, 0, capacity), b.data...)
	b.dropData()
	b.data = data
	return nil
}

func extendDeadlines(r request) {
	// These fail only on a closed connection, and then so does the next read.
	controller, now := http.NewResponseController(r.Writer), time.Now()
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
