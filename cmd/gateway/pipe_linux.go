package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold a whole batch. A batch is what is ready to be read,
// and with the usual 64 KiB each few lines would wait for a sync of their own.
func widenPipe(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, batchBytes) // it may be a file, or over the user's limit
}
