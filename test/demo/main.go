// Command demo is "make run": it runs the gateway command in its arguments beside
// a private RabbitMQ, or against the broker in GATEWAY_AMQP_URLS if that is set.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"spoolgate/test/internal/host"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

const queue = "demo"

const welcome = `
Spoolgate is at http://%[1]s. In another terminal:

  curl 'http://%[1]s/v1/messages?wait=5s' -d '{"routing_key":%[2]q,"body":"hello"}'

%[3]s

`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command []string) (err error) {
	if len(command) == 0 {
		return errors.New("usage: demo GATEWAY serve [FLAGS]")
	}
	gateway := exec.CommandContext(context.WithoutCancel(ctx), command[0], command[1:]...)
	if os.Getenv("GATEWAY_AMQP_URLS") != "" {
		return serve(ctx, gateway, "That ends acked if your broker has a queue named "+queue+". Ctrl-C stops the gateway.")
	}

	fmt.Println("Starting a private RabbitMQ...")
	node, err := rabbit.Start(ctx, rabbit.Options{Management: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	if err := (rig.Broker{URL: node.URL()}).DeclareQueue(ctx, queue, rig.Quorum()); err != nil {
		return err
	}
	gateway.Env = append(os.Environ(), "GATEWAY_AMQP_URLS="+node.URL())
	return serve(ctx, gateway, fmt.Sprintf("RabbitMQ %s is at %s, with its UI at %s (guest, guest).\n"+
		"Ctrl-C stops both and discards the broker's queues.", node.Version, node.URL(), node.ManagementURL()))
}

// serve runs the gateway until it ends by itself or, once ctx ends, has shut down.
func serve(ctx context.Context, gateway *exec.Cmd, note string) error {
	logs, logWriter := io.Pipe()
	gateway.Stdout, gateway.Stderr = os.Stdout, logWriter
	process, err := host.Start(gateway)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() {
		defer logWriter.Close()
		select {
		case <-ctx.Done():
			_ = process.Signal(syscall.SIGTERM) // fails only if it has just ended
		case <-process.Done():
		}
		ended <- process.Wait(context.WithoutCancel(ctx))
	}()
	echo(logs, note)
	if err := <-ended; err != nil {
		return fmt.Errorf("gateway: %w", err)
	}
	return nil
}

// echo passes the gateway's log on, and greets the user when it says where it listens.
func echo(logs io.Reader, note string) {
	for lines := bufio.NewReader(logs); ; {
		line, err := lines.ReadBytes('\n')
		fmt.Fprintf(os.Stderr, "%s", line)
		if err != nil {
			return
		}
		if address, ok := rig.ListeningAddress(line); ok {
			fmt.Printf(welcome, address, queue, note)
		}
	}
}
