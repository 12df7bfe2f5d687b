package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"spoolgate/test/rig"
)

const (
	bulkReplay  = "/v1/dead-letters/replay"
	bulkDiscard = "/v1/dead-letters/discard"
	adminPause  = "/v1/admin/pause"
	adminResume = "/v1/admin/resume"
	adminDrain  = "/v1/admin/drain"
)

// operatorView is the part of an overview that tests read.
type operatorView struct {
	Replica  string
	Problems []string
	Spool    struct {
		Pending     int
		DeadLetters int `json:"dead_letters"`
		UsedBytes   int `json:"used_bytes"`
		MaxBytes    int `json:"max_bytes"`
	}
	Brokers []struct {
		State, Error string
		Since        time.Time
	}
	Pauses        []json.RawMessage
	Draining      bool
	SafeToRemove  bool `json:"safe_to_remove"`
	Pending, Dead struct{ Groups []operatorGroup }
}

type operatorGroup struct {
	Count      int
	RoutingKey string `json:"routing_key"`
	Reason     struct{ Code string }
}

func groupOf(count int, routingKey, reason string) operatorGroup {
	return operatorGroup{count, routingKey, struct{ Code string }{reason}}
}

func unmarshalled[T any](t *testing.T, text string) (value T) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func (g gateway) view(t *testing.T) operatorView {
	t.Helper()
	return unmarshalled[operatorView](t, string(g.call(t, get("/v1/overview"), http.StatusOK).Body))
}

// awaitHolding waits until the spool holds just so many messages.
func (g gateway) awaitHolding(t *testing.T, pending, dead int) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if s := g.view(t).Spool; s.Pending != pending || s.DeadLetters != dead {
			return fmt.Errorf("the spool is %+v, want %d pending and %d dead", s, pending, dead)
		}
		return nil
	})
}

// matched makes a bulk request.
func (g gateway) matched(t *testing.T, path, body string) int {
	t.Helper()
	return unmarshalled[struct{ Matched int }](t, string(g.call(t, post(path, body), http.StatusOK).Body)).Matched
}

// acceptCopies publishes an envelope count times, and returns the IDs.
func (g gateway) acceptCopies(t *testing.T, count int, item string) []string {
	t.Helper()
	unchecked := g.Unchecked() // validating thousands of receipts is slow
	resp, err := unchecked.Post(t.Context(), batch, []byte(arrayOf(count, item)))
	rig.Must(t, err)
	statuses, err := resp.Statuses()
	rig.Must(t, err)
	return ids(statuses)
}

func deletion(path string) rig.Request { return rig.Request{Method: http.MethodDelete, Path: path} }

func rerouteTo(queue string) string { return fmt.Sprintf(`"to":{"routing_key":%q}`, queue) }

// terminal runs the binary's commands as an operator would.
type terminal struct {
	env   []string
	stdin string
}

// printed is what a command wrote.
type printed struct{ out, err string }

func (g gateway) terminal() terminal { return terminal{env: []string{"GATEWAY_URL=" + g.URL}} }

func (c terminal) with(variables ...string) terminal {
	c.env = slices.Concat(c.env, variables)
	return c
}

func (c terminal) reading(stdin string) terminal {
	c.stdin = stdin
	return c
}

// onSpoolOf points the offline commands at a gateway's spool.
func onSpoolOf(g gateway) terminal { return terminal{env: []string{"GATEWAY_SPOOL_DIR=" + g.SpoolDir}} }

func (c terminal) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(bounded(t), binary, args...)
	cmd.Env, cmd.Dir = append([]string{"GORACE=atexit_sleep_ms=0"}, c.env...), t.TempDir()
	return cmd
}

// exits runs a command that must end with code.
func (c terminal) exits(t *testing.T, code int, args ...string) printed {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := c.command(t, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		rig.Must(t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("gateway %.200q exited with %d, want %d:\n%.2000s%.2000s", args, got, code, &stdout, &stderr)
	}
	return printed{stdout.String(), stderr.String()}
}

// statuses reads the output of --json.
func (p printed) statuses(t *testing.T) (statuses []rig.Status) {
	t.Helper()
	for line := range strings.Lines(p.out) {
		statuses = append(statuses, unmarshalled[rig.Status](t, line))
	}
	return statuses
}
