package rabbit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"spoolgate/test/internal/host"
)

// Options says what to start. The zero value is a plain node of any series.
type Options struct {
	Series     Series
	Management bool     // enable the management plugin
	Config     []string // further lines of rabbitmq.conf
}

// Cluster is a set of nodes with a folder, an Erlang cookie and a port mapper
// (epmd) of their own.
type Cluster struct {
	Nodes []*Node

	installation Installation
	home         string
	epmdPort     int
	epmd         *host.Process
}

// Start boots a single node. The context bounds the start; Close ends the node.
func Start(ctx context.Context, opts Options) (*Node, error) {
	cluster, err := StartCluster(ctx, 1, opts)
	if err != nil {
		return nil, err
	}
	return cluster.Nodes[0], nil
}

// StartCluster boots size joined nodes. The context bounds the start; Close ends them.
func StartCluster(ctx context.Context, size int, opts Options) (*Cluster, error) {
	installation, err := Obtain(ctx, opts.Series)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "spoolgate-rabbitmq-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{installation: installation, home: home}
	if err := c.boot(ctx, size, opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context, size int, opts Options) error {
	if err := os.WriteFile(filepath.Join(c.home, ".erlang.cookie"), []byte(rand.Text()), 0o400); err != nil {
		return err
	}
	if err := c.startEPMD(ctx); err != nil {
		return fmt.Errorf("start epmd: %w", err)
	}
	// One at a time: nodes that first boot together can form separate clusters.
	for i := range size {
		node, err := newNode(ctx, c, "rabbit"+strconv.Itoa(i))
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
		if err := node.configure(opts, c.Nodes); err != nil {
			return err
		}
		if err := node.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startEPMD runs the port mapper as a child; left to Erlang, it would be a daemon that stays.
func (c *Cluster) startEPMD(ctx context.Context) (err error) {
	if c.epmdPort, err = host.FreePort(ctx); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), c.installation.erlangTool("epmd"))
	cmd.Env = c.environment()
	if c.epmd, err = host.Start(cmd); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	return c.epmd.Until(ctx, func() error { return host.Listening(ctx, host.Loopback(c.epmdPort)) })
}

func (c *Cluster) environment() []string {
	return append(c.installation.environment(c.home),
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT="+strconv.Itoa(c.epmdPort))
}

// URLs returns the AMQP URL of each node.
func (c *Cluster) URLs() []string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.URL()
	}
	return urls
}

// Close kills the nodes and deletes their data.
func (c *Cluster) Close() error {
	for _, node := range c.Nodes {
		node.Kill()
	}
	if c.epmd != nil {
		c.epmd.Kill()
	}
	return os.RemoveAll(c.home)
}

// New starts a node that lasts as long as the test.
func New(tb testing.TB, opts Options) *Node {
	tb.Helper()
	return NewCluster(tb, 1, opts).Nodes[0]
}

// NewCluster starts a cluster that lasts as long as the test.
func NewCluster(tb testing.TB, size int, opts Options) *Cluster {
	tb.Helper()
	cluster, err := StartCluster(tb.Context(), size, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			tb.Error(err)
		}
	})
	return cluster
}
