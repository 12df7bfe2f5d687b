package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"spoolgate/internal/access"
)

type newKey struct {
	Name      string `json:"name"`
	Key       string `json:"key"`
	KeySHA256 string `json:"key_sha256"`
}

const keyTemplate = `Give this key to the caller. It is not stored, and cannot be shown again:

  %s

Add the caller to the gateway's settings:

callers:
  - name: %q
    key_sha256: [%q]
`

func newKeygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen [NAME]",
		Short: "Make an API key, and the settings that let it in",
		Example: `  gateway keygen orders
  gateway keygen ops --admin`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	admin := cmd.Flags().Bool("admin", false, "make the caller an admin")
	out := newPrinter(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		made := newKey{Name: "app"}
		if len(args) > 0 {
			made.Name = args[0]
		}
		if err := access.CheckName(made.Name); err != nil {
			return exitUsage.errorf("%w", err)
		}
		if made.Key, made.KeySHA256 = access.NewKey(); out.json {
			printJSON(out, made)
			return out.err
		}
		out.write(fmt.Sprintf(keyTemplate, made.Key, made.Name, made.KeySHA256))
		if *admin {
			out.linef("    admin: true")
		}
		return out.err
	}
	return cmd
}
