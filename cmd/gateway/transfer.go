package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/metric/noop"
	"golang.org/x/time/rate"

	"spoolgate/api"
	"spoolgate/internal/app"
	"spoolgate/internal/human"
	"spoolgate/spool"
)

// newProgress returns a throttle for progress notes, which keeps short work silent.
func newProgress() *rate.Sometimes {
	progress := &rate.Sometimes{Interval: 2 * time.Second}
	progress.Do(func() {})
	return progress
}

type exportResult struct {
	Exported int `json:"exported"`
	// Losses counts notes of damage, each of which may stand for many messages.
	Losses int `json:"losses"`
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a spool's pending messages and dead letters as NDJSON",
		Long: `Write every pending message and dead letter to FILE, or to standard output, in the
order accepted. The spool is not changed. From a damaged one it saves what can
be read, says on standard error what cannot, and exits with 6.`,
		Example: `  gateway spool export retired.ndjson --spool-dir /var/lib/spoolgate`,
		Args:    cobra.MaximumNArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "replace a file that exists")
	return opensSpool(cmd, func(ctx context.Context, o *offline, args []string) error {
		tuneRuntime()
		path := fileOrStream(args)
		var result exportResult
		err := writeTo(path, *force, func(w io.Writer) (err error) {
			result, err = o.export(ctx, w)
			return err
		})
		if err != nil {
			return err
		}
		if summary := "exported " + human.Counted(result.Exported, "message"); path == standardStream {
			o.notef("%s", summary)
		} else {
			printResult(o.printer, result, "%s to %s", summary, path)
		}
		if result.Losses > 0 {
			return exitDamaged.errorf("the spool is damaged, and the export lacks what is listed above")
		}
		return nil
	})
}

func fileOrStream(args []string) string {
	if len(args) == 0 {
		return standardStream
	}
	return args[0]
}

func (o *offline) export(ctx context.Context, w io.Writer) (result exportResult, _ error) {
	buffered, progress := bufio.NewWriterSize(w, batchBytes), newProgress()
	lost := func(what string) {
		result.Losses++
		o.notef("not saved: %s", what)
	}
	err := spool.Export(o.dir, func(e *spool.Entry) error {
		text, err := api.EncodeEntry(e)
		if err != nil {
			lost(fmt.Sprintf("message %s: %v", e.Status.ID, err))
			return nil
		}
		result.Exported++
		progress.Do(func() { o.notef("exported %s so far", human.Counted(result.Exported, "message")) })
		_, err = buffered.Write(text)
		return cmp.Or(err, context.Cause(ctx))
	}, lost)
	return result, cmp.Or(err, buffered.Flush())
}

// importStep is the most entries in one commit.
const importStep = 1000

// importer is one run of import.
type importer struct {
	*offline
	anyVHost bool

	spool  *spool.Spool
	vhost  string
	result importResult
}

type importResult struct {
	Imported int `json:"imported"`
	Known    int `json:"already_known"`
}

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Add an export's messages to a spool, under their own IDs",
		Long: `Add the messages of an export, from FILE or standard input, to a spool. IDs, keys,
order, delays and dead letters are kept. IDs that the spool has are passed over,
so an import that stopped can be run again.

Give it the settings that the gateway runs with, for their size limit. If there
is no spool, it makes one.`,
		Example: `  gateway spool import retired.ndjson --config gateway.yaml`,
		Args:    cobra.MaximumNArgs(1),
	}
	var im importer
	cmd.Flags().BoolVar(&im.anyVHost, "any-vhost", false, "take messages that were accepted for another vhost")
	return opensSpool(cmd, func(ctx context.Context, o *offline, args []string) error {
		im.offline = o
		return readFrom(ctx, fileOrStream(args), im.run)
	})
}

func (im *importer) run(source io.Reader) error {
	if err := im.open(); err != nil {
		return err
	}
	progress := newProgress()
	err := newLineReader(source, api.MaxEntryBytes).eachBatch(importStep, func(batch []line) error {
		progress.Do(func() { im.notef("at line %d", batch[0].number) })
		return im.store(batch)
	})
	err = errors.Join(err, im.spool.Close())
	printResult(im.printer, im.result, "imported %s, and passed over %s already there",
		human.Counted(im.result.Imported, "message"), humanize.Comma(int64(im.result.Known)))
	if err != nil {
		return fmt.Errorf("%w\nonce that is put right, run the import again for the rest", err)
	}
	return nil
}

// open keeps the spool's own identity and all that it remembers, since the
// settings may not be its gateway's.
func (im *importer) open() error {
	setup, err := app.Load(im.settings)
	if err != nil {
		return err
	}
	options := setup.SpoolOptions()
	const century = 100 * 365 * 24 * time.Hour
	options.Adopt, options.Meter, options.Retention = false, noop.Meter{}, spool.Retention{Acked: century, Idempotency: century}
	switch own, keyOwners, err := spool.IdentityOf(im.dir); {
	case errors.Is(err, fs.ErrNotExist):
		im.notef("making a new spool in %s, for replica %s and vhost %s", im.dir, options.Identity.Replica, options.Identity.VHost)
	case err != nil:
		return err
	case own != options.Identity:
		im.notef("the spool is replica %s's, for vhost %s, and stays so; these settings are for %s and %s",
			own.Replica, own.VHost, options.Identity.Replica, options.Identity.VHost)
		options.Identity, options.KeyOwners = own, keyOwners
	}
	im.vhost = options.Identity.VHost
	im.spool, err = spool.Open(options)
	return err
}

// store commits a batch, as far as its first bad line.
func (im *importer) store(batch []line) error {
	entries, badLine := im.decode(batch)
	added, err := im.spool.Import(entries)
	if err != nil {
		return fmt.Errorf("line %d: %w", batch[0].number, err)
	}
	im.result.Imported += added
	im.result.Known += len(entries) - added
	return badLine
}

func (im *importer) decode(batch []line) (entries []spool.Entry, _ error) {
	for _, l := range batch {
		e, err := api.DecodeEntry(l.text)
		if err != nil {
			return entries, fmt.Errorf("line %d: %w", l.number, err)
		}
		if e.VHost != im.vhost && !im.anyVHost {
			return entries, fmt.Errorf("line %d: the message is for vhost %q, and this spool for %q; --any-vhost takes it regardless", l.number, e.VHost, im.vhost)
		}
		entries = append(entries, e)
	}
	return entries, nil
}
