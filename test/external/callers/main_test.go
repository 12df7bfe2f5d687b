//go:build external

// Package callers runs what callers are told to run: the examples, the commands
// in the docs, a Celery worker and rabbitmqadmin.
package callers

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const (
	root     = "../../../"
	patience = time.Minute
	// demo is the queue that the examples and the docs publish to.
	demo = "demo"
)

var (
	binary string
	celery string
	node   *rabbit.Node
	broker rig.Broker
)

func TestMain(m *testing.M) {
	rig.Main(func(ctx context.Context, s *rig.Suite) (err error) {
		if err := findPrograms(); err != nil {
			return err
		}
		if binary, node, err = s.Start(ctx, rig.BuildOptions{}, rabbit.Options{Management: true}); err != nil {
			return err
		}
		broker = rig.Broker{URL: node.URL()}
		m.Run()
		return nil
	})
}

func findPrograms() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	celery = filepath.Join(cache, "spoolgate", "celery", "bin", "celery")
	for _, program := range []string{"curl", "jq", "python3", "node", "php", "protoc", celery} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing; .ci/install.d/callers.sh installs it", program)
		}
	}
	return nil
}

// newGateway starts a gateway, with an empty demo queue.
func newGateway(t *testing.T, args ...string) *rig.Gateway {
	t.Helper()
	rig.Must(t, broker.DeleteQueue(t.Context(), demo))
	rig.Must(t, broker.DeclareQueue(t.Context(), demo, nil))
	return rig.New(t, rig.Options{Binary: binary, AMQPURLs: []string{node.URL()}, Args: args})
}

func bounded(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// execute runs a program in dir, or here if that is empty, and returns its standard output.
func execute(t *testing.T, dir string, env []string, argv ...string) (string, error) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(bounded(t), argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	cmd.Env = append(append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1"), env...)
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", argv[0], err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// delivered empties the demo queue once the gateway has nothing more to send.
func delivered(t *testing.T, g *rig.Client) []amqp.Delivery {
	t.Helper()
	rig.Must(t, g.AwaitDrained(bounded(t)))
	deliveries, err := broker.ConsumeAll(bounded(t), demo)
	rig.Must(t, err)
	return deliveries
}

func requireBodies(t *testing.T, deliveries []amqp.Delivery, want ...string) {
	t.Helper()
	got := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		got[i] = string(delivery.Body)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the queue held %d messages, want %d:\n got %.500s\nwant %.500s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}
