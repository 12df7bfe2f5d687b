package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/internal/wire"
)

// publisher is one run of publish.
type publisher struct {
	*remote
	// parameters describe a single message, as POST /v1/publish takes them.
	parameters     url.Values
	file           string
	key, partition string
	wait, retryFor time.Duration
	batchSize      int

	outcomes outcomes
}

func newPublishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish [BODY]",
		Short: "Publish a body, a file, or NDJSON from standard input",
		Long: `Publish BODY or --file as one message. With neither, read envelopes from
standard input, one a line, and publish them in order as they come.

Prints each message's ID and status once it is safe in the spool, or with --wait
once it has settled. Every message gets an idempotency key, so a request that
has no answer is sent again without making a duplicate. With a key of your own,
the whole command is safe to run again.`,
		Example: `  gateway publish -e orders -r order.created --content-type application/json '{"order":17}'
  gateway publish -r invoices --file invoice.pdf --wait 5s
  gateway publish --idempotency-key import-7 < orders.ndjson`,
		Args: cobra.MaximumNArgs(1),
	}
	p := &publisher{parameters: url.Values{}}
	p.addMessageFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&p.file, "file", "f", "", "`file` to send as the body, byte for byte; - is standard input")
	flags.StringVar(&p.key, "idempotency-key", "", "idempotency `key`; line N of NDJSON gets KEY:N unless it has its own (default: random)")
	flags.StringVar(&p.partition, "partition-key", "", "`partition` that the idempotency and ordering keys belong to")
	flags.IntVar(&p.batchSize, "batch-size", 1000, "most `lines` of NDJSON in one request")
	durationFlag(cmd, &p.wait, "wait", 0, "wait this long for each request's messages to settle")
	durationFlag(cmd, &p.retryFor, "retry-for", 30*time.Second, "keep trying a request for this long; 0 tries once, and adds no random key")
	p.remote = callsGateway(cmd, func(ctx context.Context, _ *remote, args []string) error { return p.run(ctx, args) })
	return cmd
}

func (p *publisher) addMessageFlags(cmd *cobra.Command) {
	parameter := func(name, shorthand, usage string) {
		cmd.Flags().FuncP(name, shorthand, usage, func(value string) error {
			p.parameters.Set(strings.ReplaceAll(name, "-", "_"), value)
			return nil
		})
	}
	pair := func(name, shorthand, prefix, usage string) {
		cmd.Flags().FuncP(name, shorthand, usage, func(text string) error {
			key, value, ok := strings.Cut(text, "=")
			if !ok {
				return errors.New("must be NAME=VALUE")
			}
			p.parameters.Add(prefix+key, value)
			return nil
		})
	}
	parameter("exchange", "e", "`name` of the exchange (default: the default exchange)")
	parameter("routing-key", "r", "routing `key`; on the default exchange, the queue's name")
	parameter("content-type", "", "the body's media `type`")
	pair("header", "H", "header.", "string header, as `NAME=VALUE`; may be repeated")
	pair("property", "p", "", "any other field or property, as `NAME=VALUE`, such as priority=3 or mandatory=false")
	parameter("ordering-key", "", "messages with one `key` go out one at a time, in order")
	parameter("delay", "", "hold the message in the spool for this `duration`")
	parameter("ttl", "", "give the message up after this `duration`")
}

func (p *publisher) run(ctx context.Context, args []string) (err error) {
	if p.key = cmp.Or(p.key, p.parameters.Get("idempotency_key")); p.key == "" && p.retryFor > 0 {
		p.key = rand.Text()
	}
	switch {
	case len(args) > 0 && p.file != "":
		return exitUsage.errorf("give a body or --file, not both")
	case len(args) > 0:
		err = p.publishBody(ctx, strings.NewReader(args[0]))
	case p.file != "":
		err = readFrom(ctx, p.file, func(body io.Reader) error { return p.publishBody(ctx, body) })
	case len(p.parameters) > 0:
		return exitUsage.errorf("give a body, or --file - to send standard input as one; lines of NDJSON describe themselves")
	case isTerminal(os.Stdin):
		return exitUsage.errorf("give a body or --file, or pipe NDJSON in")
	case p.batchSize < 1 || p.batchSize > wire.MaxBatchMessages:
		return exitUsage.errorf("--batch-size must be from 1 to %d", wire.MaxBatchMessages)
	default:
		err = readFrom(ctx, standardStream, func(lines io.Reader) error { return p.publishLines(ctx, lines) })
	}
	if err != nil && p.key != "" && (client.Temporary(err) || ctx.Err() != nil) {
		return fmt.Errorf("%w\nto finish without duplicates, run this again with --idempotency-key %s", err, p.key)
	}
	if err != nil || p.wait == 0 {
		return err
	}
	return p.outcomes.err()
}

func (p *publisher) publishBody(ctx context.Context, source io.Reader) error {
	body, err := io.ReadAll(io.LimitReader(source, wire.MaxBodyBytes+1))
	if err != nil {
		return err
	}
	if len(body) > wire.MaxBodyBytes {
		return fmt.Errorf("the body is over the limit of %s", byteSize(wire.MaxBodyBytes))
	}
	if p.key != "" {
		p.parameters.Set("idempotency_key", p.key)
	}
	receipt, err := client.Retry(ctx, p.retryFor, p.retrying, func() (wire.Receipt, error) {
		return p.api.Publish(ctx, p.partition, p.parameters, body)
	})
	if err != nil {
		return err
	}
	return p.report(ctx, []wire.Receipt{receipt})
}

// report prints receipts, after any wait. They are printed even if the wait
// fails, since their messages are stored.
func (p *publisher) report(ctx context.Context, receipts []wire.Receipt) (err error) {
	if p.wait > 0 {
		err = p.await(ctx, receipts)
	}
	for _, receipt := range receipts {
		p.outcomes.add(receipt.Status)
		words := []string{receipt.ID, string(receipt.Status)}
		if receipt.Reason.Code != "" {
			words = append(words, string(receipt.Reason.Code))
		}
		if receipt.Duplicate {
			words = append(words, "duplicate")
		}
		printResult(p.printer, receipt, "%s", strings.Join(words, " "))
	}
	return cmp.Or(p.err, err)
}

// await brings receipts up to date.
func (p *publisher) await(ctx context.Context, receipts []wire.Receipt) error {
	ids := make([]string, len(receipts))
	for i, receipt := range receipts {
		ids[i] = receipt.ID
	}
	deadline := time.Now().Add(p.wait)
	statuses, err := client.Retry(ctx, min(p.retryFor, p.wait), p.retrying, func() ([]*wire.Status, error) {
		return p.api.Await(ctx, deadline, func() ([]*wire.Status, error) { return p.api.Lookup(ctx, ids) })
	})
	if err != nil {
		return fmt.Errorf("what is printed was accepted, but its outcome is not known: %w", err)
	}
	for i, st := range statuses {
		if st != nil {
			receipts[i].Status, receipts[i].Reason = st.Status, st.Reason
		}
	}
	return nil
}
