package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"spoolgate/internal/client"
	"spoolgate/spool"
)

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE|DIR",
		Short: "Copy a running gateway's spool",
		Long: `Save a consistent copy of a running gateway's spool to FILE, or with - to standard
output. Given a folder, save each replica's in it as NAME.db. A file takes its
name only once it is whole and synced.`,
		Example: `  gateway spool backup spool-backup.db
  gateway spool backup --force /backups/`,
		Args: cobra.ExactArgs(1),
	}
	force := cmd.Flags().Bool("force", false, "replace a file that exists")
	visitsReplicas(cmd, func(ctx context.Context, r *remote, args []string) error {
		replicas, err := r.replicas(ctx)
		if err != nil {
			return err
		}
		info, err := os.Stat(args[0])
		toFolder := err == nil && info.IsDir()
		if len(replicas) > 1 && !toFolder {
			return exitUsage.errorf("there are %d replicas; name one with --replica, or give a folder", len(replicas))
		}
		return visitAll(ctx, replicas, func(replica client.Replica) error {
			path := args[0]
			if toFolder {
				path = filepath.Join(path, filepath.Base(replica.Name)+".db")
			}
			return r.backUp(ctx, replica, path, *force)
		})
	})
	cmd.ValidArgsFunction = nil // files
	return cmd
}

type backupResult struct {
	Replica string `json:"replica"`
	File    string `json:"file"`
	Bytes   int64  `json:"bytes"`
}

func (r *remote) backUp(ctx context.Context, replica client.Replica, path string, replace bool) error {
	err := writeTo(path, replace, func(w io.Writer) error { return replica.Backup(ctx, w) })
	if err != nil || path == standardStream {
		return err
	}
	info, err := os.Stat(path)
	if err == nil {
		printResult(r.printer, backupResult{replica.Name, path, info.Size()}, "%s: saved %s to %s", replica, byteSize(info.Size()), path)
	}
	return err
}

type restoreResult struct {
	Replica string `json:"replica"`
	VHost   string `json:"vhost"`
}

func newRestoreCommand() *cobra.Command {
	return opensSpool(&cobra.Command{
		Use:   "restore FILE",
		Short: "Make a backup the spool of a stopped gateway",
		Long: `Make a backup, or with - standard input, the spool in --spool-dir. It never
replaces a spool: move the old one away first. The backup's pending messages and
dead letters are flagged maybe_duplicated, since they may have gone out since.`,
		Example: `  gateway spool restore spool-backup.db --spool-dir /var/lib/spoolgate`,
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, o *offline, args []string) error {
		if err := readFrom(ctx, args[0], func(backup io.Reader) error { return spool.Restore(o.dir, backup) }); err != nil {
			return err
		}
		id, _, err := spool.IdentityOf(o.dir)
		if err == nil {
			printResult(o.printer, restoreResult{id.Replica, id.VHost}, "restored the spool of replica %s, vhost %s, in %s", id.Replica, id.VHost, o.dir)
		}
		return err
	})
}
