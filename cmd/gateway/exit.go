package main

import (
	"errors"
	"fmt"

	"spoolgate/internal/client"
	"spoolgate/spool"
)

// exitCode tells a script how a command ended. The numbers are fixed.
type exitCode int

const (
	exitOK          exitCode = 0
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitUnavailable exitCode = 3
	exitUndelivered exitCode = 4
	exitPending     exitCode = 5
	exitDamaged     exitCode = 6
)

const exitCodesHelp = `Exit codes:
  0  done
  1  refused, or failed in some other way
  2  the command line is wrong
  3  a gateway or replica did not answer, or cannot take the request now
  4  a message was returned or has failed
  5  a message is still pending, or a replica not yet safe to remove
  6  a spool or a backup is damaged`

// exitError is an error with its exit code.
type exitError struct {
	code exitCode
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

func (code exitCode) errorf(format string, args ...any) error {
	return &exitError{code, fmt.Errorf(format, args...)}
}

func exitCodeOf(err error) exitCode {
	switch known, ok := errors.AsType[*exitError](err); {
	case ok:
		return known.code
	case client.Temporary(err):
		return exitUnavailable
	case errors.Is(err, spool.ErrDamaged):
		return exitDamaged
	default:
		return exitFailed
	}
}
