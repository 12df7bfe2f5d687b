package host

import (
	"context"
	"fmt"
	"time"
)

// Until calls check until it returns nil. If ctx ends first, the error says
// what check last complained of.
func Until(ctx context.Context, check func() error) error {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// Until is like the function [Until], and also gives up when the child ends.
func (p *Process) Until(ctx context.Context, check func() error) error {
	var failure error
	err := Until(ctx, func() error {
		exited := p.Exited()
		if failure = check(); exited {
			return nil
		}
		return failure
	})
	if err == nil && failure != nil {
		return fmt.Errorf("process ended (%s): %w", p.cmd.ProcessState, failure)
	}
	return err
}
