package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"spoolgate/internal/human"
)

// line is a line of NDJSON that is not blank.
type line struct {
	number int
	text   []byte
}

// batchBytes closes a batch. A longer line makes a batch of its own.
const batchBytes = 1 << 20

// lineReader reads NDJSON in batches, in bounded memory.
type lineReader struct {
	source       *bufio.Reader
	maxLineBytes int
	number       int
}

func newLineReader(source io.Reader, maxLineBytes int) *lineReader {
	return &lineReader{source: bufio.NewReaderSize(source, batchBytes), maxLineBytes: maxLineBytes}
}

// eachBatch gives use up to maxLines at a time. It never waits for a batch to
// fill, so a line from a slow pipe is not held back by the next.
func (r *lineReader) eachBatch(maxLines int, use func([]line) error) error {
	var batch []line
	var size int
	for {
		text, err := r.next()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return fmt.Errorf("line %d: %w", r.number, err)
		}
		if len(text) > 0 {
			batch, size = append(batch, line{r.number, text}), size+len(text)
		}
		if len(batch) > 0 && (len(batch) == maxLines || size >= batchBytes || !r.hasLineReady()) {
			if err := use(batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		if atEnd {
			return nil
		}
	}
}

// next returns a line without the space around it, and io.EOF with the last.
func (r *lineReader) next() (text []byte, _ error) {
	r.number++
	for {
		part, err := r.source.ReadSlice('\n')
		if text = append(text, part...); len(text) > r.maxLineBytes {
			return nil, fmt.Errorf("it is longer than %s", byteSize(int64(r.maxLineBytes)))
		}
		if err := human.RefuseUTF16(text); err != nil {
			return nil, fmt.Errorf("the input %w", err)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			// Files that were joined may each bring a byte-order mark.
			return bytes.TrimSpace(human.TrimBOM(text)), err
		}
	}
}

func (r *lineReader) hasLineReady() bool {
	ready, _ := r.source.Peek(r.source.Buffered()) // what is buffered is there
	return bytes.IndexByte(ready, '\n') >= 0
}
