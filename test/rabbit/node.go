package rabbit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"spoolgate/test/internal/host"
)

const bootTimeout = 2 * time.Minute

// Node is one RabbitMQ node with the login guest:guest. Its ports and data
// survive restarts. Start, Stop, Kill and Restart are for one goroutine at a time.
type Node struct {
	// Name is the Erlang node name, as rabbitmqctl shows it.
	Name string
	// Version is the RabbitMQ release.
	Version string

	cluster        *Cluster
	dir            string
	amqpPort       int
	clusterPort    int
	managementPort int
	process        *host.Process
}

func newNode(ctx context.Context, cluster *Cluster, name string) (*Node, error) {
	n := &Node{
		Name:    name + "@localhost",
		Version: cluster.installation.Version,
		cluster: cluster,
		dir:     filepath.Join(cluster.home, name),
	}
	for _, port := range []*int{&n.amqpPort, &n.clusterPort, &n.managementPort} {
		var err error
		if *port, err = host.FreePort(ctx); err != nil {
			return nil, err
		}
	}
	return n, os.Mkdir(n.dir, 0o700)
}

// configure writes the files with which the node's first boot joins members.
func (n *Node) configure(opts Options, members []*Node) error {
	plugins := "[]."
	lines := []string{
		"listeners.tcp.default = " + n.Address(),
		"distribution.listener.interface = 127.0.0.1",
	}
	if opts.Management {
		plugins = "[rabbitmq_management]."
		lines = append(lines, "management.tcp.ip = 127.0.0.1", "management.tcp.port = "+strconv.Itoa(n.managementPort))
	}
	if len(members) > 1 {
		lines = append(lines, "cluster_formation.peer_discovery_backend = classic_config")
		for i, member := range members {
			lines = append(lines, fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s", i+1, member.Name))
		}
	}
	config := strings.Join(append(lines, opts.Config...), "\n") + "\n"
	return errors.Join(
		os.WriteFile(n.path("rabbitmq.conf"), []byte(config), 0o600),
		os.WriteFile(n.path("enabled_plugins"), []byte(plugins+"\n"), 0o600),
	)
}

func (n *Node) path(name string) string { return filepath.Join(n.dir, name) }

// Address returns the host and port of the AMQP listener.
func (n *Node) Address() string { return host.Loopback(n.amqpPort) }

// URL returns the AMQP URL of the default vhost.
func (n *Node) URL() string { return "amqp://guest:guest@" + n.Address() + "/" }

// ManagementURL returns the base of the management API; see [Options.Management].
func (n *Node) ManagementURL() string { return "http://" + host.Loopback(n.managementPort) }

// PID returns the process ID of the Erlang VM.
func (n *Node) PID() int { return n.process.PID() }

// Signal sends sig to the Erlang VM: SIGSTOP and SIGCONT freeze and thaw it.
func (n *Node) Signal(sig syscall.Signal) error { return n.process.Signal(sig) }

// Logs returns what the node has logged over all its runs.
func (n *Node) Logs() string {
	logs, err := os.ReadFile(n.path("output.log"))
	if err != nil {
		return err.Error()
	}
	return string(logs)
}

func (n *Node) command(ctx context.Context, script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(n.cluster.installation.Scripts, script), args...)
	cmd.Dir = n.dir
	cmd.Env = append(n.cluster.environment(),
		"RABBITMQ_NODENAME="+n.Name,
		"RABBITMQ_DIST_PORT="+strconv.Itoa(n.clusterPort),
		"RABBITMQ_CONFIG_FILE="+n.path("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+n.path("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+n.path("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+n.path("data"),
		"RABBITMQ_LOG_BASE="+n.path("log"),
		"RABBITMQ_LOGS=-",
		// The script then becomes the VM instead of its parent, so signals reach the VM.
		"RUNNING_UNDER_SYSTEMD=true",
	)
	return cmd
}

// Start boots a stopped node and waits until it takes connections. Nodes of a
// cluster that has lost its majority wait for each other: start them side by side.
func (n *Node) Start(ctx context.Context) error {
	if n.process != nil && !n.process.Exited() {
		return fmt.Errorf("%s is already running", n.Name)
	}
	output, err := os.OpenFile(n.path("output.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := n.command(context.WithoutCancel(ctx), "rabbitmq-server")
	cmd.Stdout, cmd.Stderr = output, output
	process, err := host.Start(cmd)
	if err != nil {
		return err
	}
	n.process = process

	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	// RabbitMQ opens the AMQP listener last, after its plugins.
	if err := process.Until(ctx, func() error { return host.Listening(ctx, n.Address()) }); err != nil {
		process.Kill()
		return fmt.Errorf("boot %s: %w\n%s", n.Name, err, n.Logs())
	}
	return nil
}

// Stop shuts the node down cleanly.
func (n *Node) Stop(ctx context.Context) error {
	if n.process.Exited() {
		return nil
	}
	if err := n.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return n.process.Wait(ctx)
}

// Kill ends the node with SIGKILL. On 4.2.5, a quorum queue declared moments
// before may come back unable to confirm anything.
func (n *Node) Kill() {
	if n.process != nil {
		n.process.Kill()
	}
}

// Restart stops the node cleanly, if it runs, and starts it again.
func (n *Node) Restart(ctx context.Context) error {
	if err := n.Stop(ctx); err != nil {
		return err
	}
	return n.Start(ctx)
}

// Ctl runs rabbitmqctl against the node and returns its output.
func (n *Node) Ctl(ctx context.Context, args ...string) (string, error) {
	return n.Tool(ctx, "rabbitmqctl", args...)
}

// Tool is like [Node.Ctl] for any of RabbitMQ's tools, such as rabbitmq-queues.
func (n *Node) Tool(ctx context.Context, tool string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := n.command(ctx, tool, append([]string{"--quiet"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", tool, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), nil
}

// Close is [Cluster.Close] on the node's cluster, for a node from [Start].
func (n *Node) Close() error { return n.cluster.Close() }
