package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"spoolgate/internal/app"
	"spoolgate/internal/config"
	"spoolgate/internal/doctor"
)

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the brokers for what loses messages",
		Long: `Connect to each broker address as the gateway would, and audit the vhost through
RabbitMQ's management API. It takes the settings of "gateway serve", needs no
running gateway and changes nothing. It exits with 1 if a finding is serious.`,
		Example: `  gateway doctor --config gateway.yaml
  GATEWAY_MANAGEMENT_URL=https://monitor:secret@rabbit-1:15671 gateway doctor --json`,
		Args: cobra.NoArgs,
	}
	managementURL := cmd.Flags().String("management-url", "",
		"`URL` of the management API, or GATEWAY_MANAGEMENT_URL (default: port 15672 of a broker, or 15671 for amqps, with its login)")
	asJSON := cmd.Flags().Bool("json", false, "print the report as JSON")
	source := config.NewSource(cmd.Flags(), os.Getenv)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		setup, err := app.Load(source)
		if err != nil {
			return err
		}
		report, err := doctor.Examine(cmd.Context(), doctor.Options{
			Broker: setup.Broker, Subscriptions: setup.Subscriptions,
			ManagementURL: cmp.Or(*managementURL, os.Getenv("GATEWAY_MANAGEMENT_URL")),
		})
		if err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		} else {
			printReport(cmd.OutOrStdout(), report)
		}
		if serious := report.Count(doctor.Serious); serious > 0 {
			return fmt.Errorf("serious findings: %d", serious)
		}
		return err
	}
	return cmd
}

func printReport(out io.Writer, report *doctor.Report) {
	for _, reach := range report.Addresses {
		fmt.Fprint(out, reach.Address, ":")
		for _, stage := range reach.Passed {
			fmt.Fprintf(out, "  %s ok", stage)
		}
		if reach.Failed != "" {
			fmt.Fprintf(out, "  %s FAILED", reach.Failed)
		}
		fmt.Fprintln(out)
	}
	if report.Version != "" {
		fmt.Fprintf(out, "RabbitMQ %s, vhost %q\n", report.Version, report.VHost)
	}
	for _, f := range report.Findings {
		fmt.Fprintf(out, "\n%s  %s  %s\n  %s\n  Fix: %s\n", f.Severity, f.Check, f.Object, f.Problem, f.Fix)
	}
	fmt.Fprintf(out, "\nserious: %d, warnings: %d\n", report.Count(doctor.Serious), report.Count(doctor.Warning))
}
