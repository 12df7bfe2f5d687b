package rig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"spoolgate/test/internal/host"
)

const startTimeout = time.Minute

// Options says how to run "gateway serve". Changes take effect at the next start.
type Options struct {
	Binary   string   // from [Build]
	AMQPURLs []string // default: a loopback port on which nothing listens
	SpoolDir string   // default: a folder that Close deletes
	Args     []string // further flags
	Env      []string // further variables; GATEWAY_* and OTEL_* are not inherited
	Wrapper  []string // a command to run the gateway under, such as strace

	// Bare leaves out --listen, --amqp-urls and --spool-dir, for tests of settings.
	// The gateway's working directory is a folder that Close deletes.
	Bare bool
}

// Gateway is a gateway that keeps its address, spool and log over restarts. The
// methods that start and end it are for one goroutine at a time; its client is
// for any number.
type Gateway struct {
	Options
	*Client

	dir       string
	address   string
	process   *host.Process
	logOffset int // where the current run's log begins
}

// Prepare sets a gateway up without starting it. Close releases it.
func Prepare(ctx context.Context, opts Options) (*Gateway, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	if len(opts.AMQPURLs) == 0 {
		nowhere, err := FreeAddress(ctx)
		if err != nil {
			return nil, err
		}
		opts.AMQPURLs = []string{"amqp://guest:guest@" + nowhere + "/"}
	}
	dir, err := os.MkdirTemp("", "spoolgate-gateway-")
	if err != nil {
		return nil, err
	}
	opts.SpoolDir = cmp.Or(opts.SpoolDir, filepath.Join(dir, "data"))
	return &Gateway{Options: opts, Client: NewClient("http://" + address), dir: dir, address: address}, nil
}

// Start prepares a gateway and starts it. The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Gateway, error) {
	g, err := Prepare(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := g.Start(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// FreeAddress returns a loopback host and port on which nothing listens.
func FreeAddress(ctx context.Context) (string, error) {
	port, err := host.FreePort(ctx)
	return host.Loopback(port), err
}

// Address returns the host and port that the gateway serves on.
func (g *Gateway) Address() string { return g.address }

// SpoolFile returns the path of the spool.
func (g *Gateway) SpoolFile() string { return filepath.Join(g.SpoolDir, "spool.db") }

func (g *Gateway) logFile() string { return filepath.Join(g.dir, "gateway.log") }
func (g *Gateway) pidFile() string { return filepath.Join(g.dir, "gateway.pid") }

func (g *Gateway) command(ctx context.Context) *exec.Cmd {
	var argv []string
	if len(g.Wrapper) > 0 {
		// A wrapper may fork, so a shell notes the ID that the gateway will have.
		argv = slices.Concat(g.Wrapper, []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, g.pidFile()})
	}
	argv = append(argv, g.Binary, "serve")
	if !g.Bare {
		argv = append(argv, "--listen", g.address, "--amqp-urls", strings.Join(g.AMQPURLs, ","), "--spool-dir", g.SpoolDir)
	}
	cmd := exec.CommandContext(ctx, argv[0], append(argv[1:], g.Args...)...)
	cmd.Dir = g.dir
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GATEWAY_") || strings.HasPrefix(variable, "OTEL_")
	})
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, g.Env)
	return cmd
}

// Launch starts the process and does not wait for it to serve.
func (g *Gateway) Launch(ctx context.Context) error {
	if g.Running() {
		return errors.New("the gateway is already running")
	}
	if err := os.RemoveAll(g.pidFile()); err != nil {
		return err
	}
	output, err := os.OpenFile(g.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	g.logOffset = len(g.Logs())
	cmd := g.command(context.WithoutCancel(ctx))
	cmd.Stdout, cmd.Stderr = output, output
	g.process, err = host.Start(cmd)
	return err
}

// Start launches the gateway and waits until it serves. If it exits instead,
// the error holds what it printed.
func (g *Gateway) Start(ctx context.Context) error {
	if err := g.Launch(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := g.process.Until(ctx, func() error { return g.serving(ctx) }); err != nil {
		g.Kill()
		return fmt.Errorf("start the gateway: %w\n%s", err, g.Logs()[g.logOffset:])
	}
	return nil
}

func (g *Gateway) serving(ctx context.Context) error {
	if !g.Bare {
		return host.Listening(ctx, g.address)
	}
	for line := range strings.Lines(g.Logs()[g.logOffset:]) {
		if address, ok := ListeningAddress([]byte(line)); ok {
			g.address, g.URL = address, "http://"+address
			return nil
		}
	}
	return errors.New(`it has not logged "listening"`)
}

// ListeningAddress reads the log line with which the gateway starts to serve.
func ListeningAddress(line []byte) (address string, ok bool) {
	var entry struct{ Msg, Address string }
	ok = json.Unmarshal(line, &entry) == nil && entry.Msg == "listening"
	return entry.Address, ok
}

// Running reports whether the process has been launched and has not ended.
func (g *Gateway) Running() bool { return g.process != nil && !g.process.Exited() }

// Done is closed when the current run ends.
func (g *Gateway) Done() <-chan struct{} { return g.process.Done() }

// PID returns the process ID of the gateway itself, also under a wrapper.
func (g *Gateway) PID() int {
	if noted, err := os.ReadFile(g.pidFile()); err == nil {
		if pid, err := strconv.Atoi(string(bytes.TrimSpace(noted))); err == nil {
			return pid
		}
	}
	return g.process.PID()
}

// Signal sends sig to the gateway.
func (g *Gateway) Signal(sig syscall.Signal) error {
	if !g.Running() {
		return os.ErrProcessDone
	}
	return syscall.Kill(g.PID(), sig)
}

// Wait waits for the gateway to end. Any exit but 0 is an [*exec.ExitError].
func (g *Gateway) Wait(ctx context.Context) error {
	defer g.HTTP.CloseIdleConnections()
	return g.process.Wait(ctx)
}

// Stop sends SIGTERM and waits; anything but exit code 0 is an error.
func (g *Gateway) Stop(ctx context.Context) error {
	// net/http's shutdown waits 5 s for a connection that was dialled and never used.
	g.HTTP.CloseIdleConnections()
	if err := g.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stop the gateway: %w", err)
	}
	return g.Wait(ctx)
}

// Kill ends the gateway with SIGKILL, if it runs, and waits until it is gone.
func (g *Gateway) Kill() {
	if !g.Running() {
		return
	}
	if len(g.Wrapper) > 0 && g.Signal(syscall.SIGKILL) == nil {
		// A wrapper that ends by itself has reaped the gateway and flushed its own output.
		select {
		case <-g.Done():
		case <-time.After(5 * time.Second):
		}
	}
	g.process.Kill()
	g.HTTP.CloseIdleConnections()
}

// Restart stops the gateway cleanly, if it runs, and starts it again.
func (g *Gateway) Restart(ctx context.Context) error {
	if g.Running() {
		if err := g.Stop(ctx); err != nil {
			return err
		}
	}
	return g.Start(ctx)
}

// Logs returns all that the gateway has printed, over all its runs.
func (g *Gateway) Logs() string {
	logs, _ := os.ReadFile(g.logFile()) // absent before the first launch
	return string(logs)
}

// Close kills the gateway and deletes its files. It fails if any run reported a data race.
func (g *Gateway) Close() error {
	g.Kill()
	var race error
	if _, report, found := strings.Cut(g.Logs(), "WARNING: DATA RACE"); found {
		report, _, _ = strings.Cut(report, "==================")
		race = fmt.Errorf("data race in the gateway:%s", report)
	}
	return errors.Join(race, os.RemoveAll(g.dir))
}
