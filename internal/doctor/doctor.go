// Package doctor checks that each broker address can be used, and audits the
// broker's set-up for what loses messages. It changes nothing.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"spoolgate/broker"
	"spoolgate/internal/subscription"
)

// Severity ranks a Finding.
type Severity string

// The severities, gravest first.
const (
	// Serious stops delivery, or loses messages in ordinary operation.
	Serious Severity = "serious"
	// Warning loses messages only with some further fault.
	Warning Severity = "warning"
)

// Finding is one thing that is wrong.
type Finding struct {
	Severity Severity `json:"severity"`
	// Check is a stable name for the kind of finding.
	Check   string `json:"check"`
	Object  string `json:"object"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Reach is how far connecting to an address got.
type Reach struct {
	Address string         `json:"address"`
	Passed  []broker.Stage `json:"passed"`
	Failed  broker.Stage   `json:"failed,omitzero"`
}

// Report is all that the doctor found.
type Report struct {
	VHost     string  `json:"vhost"`
	Addresses []Reach `json:"addresses"`
	// Version is RabbitMQ's, if the management API answered.
	Version  string    `json:"rabbitmq_version,omitzero"`
	Findings []Finding `json:"findings"`
}

// Count returns the number of findings of one severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// Options say what to examine.
type Options struct {
	Broker *broker.Credentials
	// ManagementURL may hold a login of its own. If empty, it is the usual port
	// of the first address that answers.
	ManagementURL string
	Subscriptions []subscription.Settings
}

// Examine returns an error only for options that are malformed.
func Examine(ctx context.Context, options Options) (*Report, error) {
	addresses := options.Broker.Addresses
	r := &Report{VHost: addresses[0].VHost(), Addresses: make([]Reach, len(addresses)), Findings: []Finding{}}
	errs := make([]error, len(addresses))
	var dialling sync.WaitGroup
	for i, address := range addresses {
		dialling.Go(func() { r.Addresses[i], errs[i] = reach(ctx, options.Broker, address) })
	}
	dialling.Wait()
	for i, err := range errs {
		if stage := r.Addresses[i].Failed; err != nil {
			r.Findings = append(r.Findings, Finding{Serious, string(stage), "address " + r.Addresses[i].Address, err.Error(), stageFixes[stage]})
		}
	}

	api, err := newManagement(options, addresses[max(slices.Index(errs, nil), 0)])
	if err != nil {
		return nil, err
	}
	defer api.client.CloseIdleConnections()
	a := audit{Report: r, subscriptions: options.Subscriptions}
	if err := a.run(ctx, api); err != nil {
		severity := Warning
		if options.ManagementURL != "" {
			severity = Serious // the audit was asked for
		}
		r.Findings = append(r.Findings, Finding{
			severity, "management", "management API " + api.base.Host, fmt.Sprintf("the set-up was not audited: %v", err),
			"Enable the rabbitmq_management plugin, and give --management-url with a user that has the monitoring tag.",
		})
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return r, nil
}

func reach(ctx context.Context, credentials *broker.Credentials, address broker.Address) (Reach, error) {
	failed, err := broker.Examine(ctx, *credentials, address)
	passed := address.Stages()
	if i := slices.Index(passed, failed); i >= 0 {
		passed = passed[:i]
	}
	return Reach{address.String(), passed, failed}, err
}

var stageFixes = map[broker.Stage]string{
	broker.StageDNS:      "Check the host's spelling in amqp.urls, and this machine's resolver.",
	broker.StageTCP:      "Check that RabbitMQ is running, the port, and any firewall or network policy between.",
	broker.StageTLS:      "Check that the port speaks TLS, that amqp.ca_file signed the broker's certificate for this host, and amqp.cert_file if it wants one.",
	broker.StageProtocol: "Check that this is RabbitMQ's AMQP port, usually 5672, or 5671 with amqps://.",
	broker.StageLogin:    "Check the user and password in amqp.urls; guest may log in from localhost only.",
	broker.StageVHost:    "Check that the vhost exists, and let the user in with rabbitmqctl set_permissions.",
}
