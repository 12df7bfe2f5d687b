package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spoolgate/internal/app"
	"spoolgate/internal/config"
	"spoolgate/internal/doctor"
	"spoolgate/internal/human"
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
		"`URL` of the management API ($GATEWAY_MANAGEMENT_URL, or a broker's port 15672, or 15671 for amqps)")
	p := newPrinter(cmd)
	source := config.NewSource(cmd.Flags(), os.Environ())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		setup, err := app.Load(source)
		if err != nil {
			return err
		}
		report, err := doctor.Examine(cmd.Context(), doctor.Options{
			Broker: setup.Broker, Subscriptions: setup.Subscriptions,
			ManagementURL: orVariable(*managementURL, "GATEWAY_MANAGEMENT_URL"),
		})
		if err != nil {
			return err
		}
		if p.json {
			printJSON(p, report)
		} else {
			printReport(p, report)
		}
		if serious := report.Count(doctor.Serious); serious > 0 {
			return fmt.Errorf("made %s", human.Counted(serious, "serious finding"))
		}
		return p.err
	}
	return cmd
}

func printReport(p *printer, report *doctor.Report) {
	for _, reach := range report.Addresses {
		words := []string{reach.Address + ":"}
		for _, stage := range reach.Passed {
			words = append(words, string(stage)+" ok")
		}
		if reach.Failed != "" {
			words = append(words, string(reach.Failed)+" FAILED")
		}
		p.linef("%s", strings.Join(words, "  "))
	}
	if report.Version != "" {
		p.linef("RabbitMQ %s, vhost %s", report.Version, report.VHost)
	}
	for _, f := range report.Findings {
		p.linef("")
		p.linef("%s  %s  %s", f.Severity, f.Check, f.Object)
		p.linef("  %s", f.Problem)
		p.linef("  Fix: %s", f.Fix)
	}
	p.linef("")
	p.linef("%s, %s", human.Counted(report.Count(doctor.Serious), "serious finding"), human.Counted(report.Count(doctor.Warning), "warning"))
}
