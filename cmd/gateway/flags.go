package main

import (
	"time"

	"github.com/spf13/cobra"

	"spoolgate/internal/human"
)

// duration is a flag that reads what the API and the settings do, such as 7d.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := human.ParseDuration(text)
	*d = duration(parsed)
	return err
}

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which help does not show as a default
	}
	return time.Duration(*d).String()
}

func durationFlag(cmd *cobra.Command, target *time.Duration, name string, initial time.Duration, usage string) {
	*target = initial
	cmd.Flags().Var((*duration)(target), name, usage)
}

// optionalFlag leaves its target nil unless given, since an empty exchange or
// routing key is a real one.
func optionalFlag(cmd *cobra.Command, target **string, name, shorthand, usage string) {
	cmd.Flags().FuncP(name, shorthand, usage, func(text string) error {
		*target = &text
		return nil
	})
}

// completeWith offers fixed values for a flag.
func completeWith[T ~string](cmd *cobra.Command, flag string, values ...T) {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}
