// Command gateway publishes to RabbitMQ over HTTP, through a spool on disk.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// With the handler gone, a second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(int(run(ctx)))
}

func run(ctx context.Context) exitCode {
	// Cobra's errors have no type, but all of them come before a command runs.
	understood := false
	root := newRootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	prefix := "gateway: "
	for line := range strings.SplitSeq(strings.TrimSpace(err.Error()+"\n"+adviceFor(err)), "\n") {
		fmt.Fprintln(os.Stderr, prefix+printable(strings.ReplaceAll(line, "\t", "  ")))
		prefix = "  "
	}
	code := exitCodeOf(err)
	if !understood || code == exitUsage {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	return code
}

func newRootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:           "gateway",
		Short:         "Publish to RabbitMQ over HTTP, and never lose a message",
		Long:          "Publish to RabbitMQ over HTTP, and never lose a message.\n\n" + exitCodesHelp,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Running a gateway", newServeCommand(), newConfigCommand(), newKeygenCommand(), newHealthCommand(), newDoctorCommand())
	section("Messages", newPublishCommand(), newStatusCommand(), newEnvelopeCommand(), newCancelCommand())
	section("Operating", newOverviewCommand(), newDeadLettersCommand(), newSubscriptionCommand(),
		newPauseCommand(), newResumeCommand(), newDrainCommand(), newSpoolCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// newGroupCommand returns a command that only holds others. Left to itself,
// cobra would answer a mistyped one with help and exit code 0.
func newGroupCommand(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}
