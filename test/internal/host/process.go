// Package host lends the harness what it needs from the machine: child
// processes that never outlive their parent, free ports, and a way to wait.
package host

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
)

// Process is a child in a process group of its own, so that Ctrl-C reaches only
// the parent, which then stops its children in order.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error // set before done is closed
}

// Start starts cmd. If this program dies first, even by SIGKILL, the child and
// its descendants are killed.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dismiss, err := startWatchdog(cmd.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
		dismiss()
	}()
	return p, nil
}

// startWatchdog starts a shell that kills a process group once its input
// closes, which the kernel does however this program ends. Pdeathsig is no
// substitute: it is Linux only, tied to a thread, and misses grandchildren.
func startWatchdog(group int) (dismiss func(), err error) {
	cmd := exec.CommandContext(context.Background(), "sh", "-c", `read _; kill -s KILL -- "-$0"`, strconv.Itoa(group))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start watchdog: %w", err)
	}
	return func() {
		_ = lifeline.Close()
		_ = cmd.Wait() // fails when the group is already empty
	}, nil
}

// PID returns the child's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the child has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Done is closed once the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns what [exec.Cmd.Wait] returned, or the context's error.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.done:
		return p.err
	case <-ctx.Done():
		return fmt.Errorf("process %d is still running: %w", p.PID(), ctx.Err())
	}
}

// Signal sends sig to the child alone.
func (p *Process) Signal(sig syscall.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill sends SIGKILL to the child's group, if it still runs, and waits for it.
func (p *Process) Kill() {
	if !p.Exited() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL) // fails only if it has just ended
	}
	<-p.done
}
