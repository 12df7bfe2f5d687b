package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"spoolgate/internal/config"
	"spoolgate/internal/human"
	"spoolgate/spool"
)

func newSpoolCommand() *cobra.Command {
	return newGroupCommand("spool", "Back up, restore, check, compact, export or import a spool",
		newBackupCommand(), newRestoreCommand(), newCheckCommand(), newCompactCommand(), newExportCommand(), newImportCommand())
}

// offline is what a command that opens a stopped gateway's spool works with.
type offline struct {
	*printer
	settings *config.Source
	// dir is set once the command runs.
	dir string
}

// opensSpool gives a command the settings of serve, and has it run with them.
func opensSpool(cmd *cobra.Command, run func(ctx context.Context, o *offline, args []string) error) *cobra.Command {
	cmd.Long += "\n\nThe gateway must be stopped. Every flag and variable of serve applies here too."
	cmd.Flags().SortFlags = false
	o := &offline{printer: newPrinter(cmd)}
	o.settings = config.NewSource(cmd.Flags(), os.Environ())
	o.settings.ShowOnly("spool.dir")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := o.settings.Load()
		if err != nil {
			return err
		}
		o.dir = cfg.Spool.Dir
		err = run(cmd.Context(), o, args)
		return cmp.Or(o.err, err)
	}
	return cmd
}

type checkResult struct {
	Replica     string   `json:"replica"`
	VHost       string   `json:"vhost"`
	Pending     int64    `json:"pending"`
	DeadLetters int64    `json:"dead_letters"`
	Corrupt     []string `json:"corrupt"`
}

func newCheckCommand() *cobra.Command {
	return opensSpool(&cobra.Command{
		Use:   "check",
		Short: "Read a whole spool, and say whether it is sound",
		Long:  "Check a spool's pages, indexes, totals and every message's checksum. It changes\nnothing, and exits with 6 if it finds damage.",
		Args:  cobra.NoArgs,
	}, func(_ context.Context, o *offline, _ []string) error {
		found, err := spool.Check(o.dir)
		if err != nil {
			return err
		}
		result := checkResult{Replica: found.Identity.Replica, VHost: found.Identity.VHost, Pending: found.Pending, DeadLetters: found.DeadLetters}
		for _, id := range found.Corrupt {
			result.Corrupt = append(result.Corrupt, id.String())
			o.notef("message %s fails its checksum", id)
		}
		printResult(o.printer, result, "replica %s, vhost %s: %s, %s, %d corrupt", result.Replica, result.VHost,
			human.Counted(found.Pending, "pending message"), human.Counted(found.DeadLetters, "dead letter"), len(found.Corrupt))
		if len(found.Corrupt) > 0 {
			return exitDamaged.errorf("%s cannot be sent; the rest of the spool is sound", human.Counted(len(found.Corrupt), "message"))
		}
		return nil
	})
}

type compactResult struct {
	BeforeBytes int64 `json:"before_bytes"`
	AfterBytes  int64 `json:"after_bytes"`
}

func newCompactCommand() *cobra.Command {
	return opensSpool(&cobra.Command{
		Use:   "compact",
		Short: "Give a spool's free space back to the disk",
		Long:  "Rewrite a spool without its free space. The disk needs room for what is in use,\nsince the old file stays whole until the new one is.",
		Args:  cobra.NoArgs,
	}, func(_ context.Context, o *offline, _ []string) error {
		before, after, err := spool.Compact(o.dir)
		if err == nil {
			printResult(o.printer, compactResult{before, after}, "compacted from %s to %s", byteSize(before), byteSize(after))
		}
		return err
	})
}
