package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/mattn/go-isatty"
)

// standardStream is the name of standard input or output, in place of a file's.
const standardStream = "-"

func isTerminal(file *os.File) bool { return isatty.IsTerminal(file.Fd()) }

// readFrom gives read a file, or standard input, whose reads end with ctx.
func readFrom(ctx context.Context, path string, read func(io.Reader) error) error {
	if path == standardStream {
		widenPipe(os.Stdin)
		return read(interruptible{ctx, os.Stdin})
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(interruptible{ctx, file})
}

// interruptible lets a signal end a read of a pipe, which closing it would not.
// The read itself is left to end with the process.
type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.source.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}

// writeTo gives write a file, or standard output. The file takes its name only
// once it is whole and synced, and only its owner can read it.
func writeTo(path string, replace bool, write func(io.Writer) error) error {
	if path == standardStream {
		if isTerminal(os.Stdout) {
			return exitUsage.errorf("this is not for a terminal; name a file, or redirect the output")
		}
		return write(os.Stdout)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; use - for standard output", path)
	} else if err == nil && !replace {
		return fmt.Errorf("%s exists; --force replaces it", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir.Name()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	if err = write(draft); err == nil {
		err = draft.CloseAtomicallyReplace()
	}
	if err != nil {
		return errors.Join(err, draft.Cleanup())
	}
	return dir.Sync()
}
