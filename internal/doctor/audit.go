package doctor

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"spoolgate/internal/subscription"
)

// audit adds to a report what the management API shows.
type audit struct {
	*Report
	subscriptions []subscription.Settings

	exchanges map[string]*exchange // by name
	queues    map[string]*queue    // by name
	bindings  map[string]*binding  // one for each source
	policies  []policy
}

// subject notes findings about one object.
type subject struct {
	report *Report
	object string
}

func (a *audit) about(kind, name string) subject {
	return subject{a.Report, fmt.Sprintf("%s %q", kind, name)}
}

func (s subject) note(severity Severity, check, problem, fix string) {
	s.report.Findings = append(s.report.Findings, Finding{severity, check, s.object, problem, fix})
}

// run returns an error if it could not audit the exchanges and queues.
func (a *audit) run(ctx context.Context, api *management) error {
	var overview struct {
		Version string `json:"rabbitmq_version"`
	}
	if err := get(ctx, api, "overview", &overview); err != nil {
		return err
	}
	a.Version = overview.Version
	vhost := url.PathEscape(a.VHost)
	var exchanges []exchange
	var queues []queue
	var bindings []binding
	err := cmp.Or(get(ctx, api, "exchanges/"+vhost, &exchanges), get(ctx, api, "queues/"+vhost, &queues),
		get(ctx, api, "bindings/"+vhost, &bindings))
	if err != nil {
		return err
	}
	a.exchanges = index(exchanges, func(e *exchange) string { return e.Name })
	a.queues = index(queues, func(q *queue) string { return q.Name })
	a.bindings = index(bindings, func(b *binding) string { return b.Source })
	// The rest needs more rights, or the broker's statistics.
	may := func(what, fix string, err error) bool {
		if err != nil {
			subject{a.Report, what}.note(Warning, "not_audited", err.Error(), fix)
		}
		return err == nil
	}
	if slices.ContainsFunc(exchanges, func(e exchange) bool { return e.Policy != "" }) {
		may("exchange policies", "Use a user with the policymaker tag.", get(ctx, api, "policies/"+vhost, &a.policies))
	}
	for i := range exchanges {
		a.checkExchange(&exchanges[i])
	}
	for i := range queues {
		a.checkQueue(&queues[i])
	}
	var consumers []consumer
	if may("consumers", "Set management_agent.disable_metrics_collector = false.", get(ctx, api, "consumers/"+vhost, &consumers)) {
		a.checkConsumers(consumers)
	}
	var nodes []node
	if may("nodes", "Use a user with the monitoring tag.", get(ctx, api, "nodes", &nodes)) {
		var flags []featureFlag
		_ = get(ctx, api, "feature-flags", &flags) // only for an administrator; without them, assume Mnesia
		a.checkNodes(nodes, slices.Contains(flags, featureFlag{"khepri_db", "enabled"}))
	}
	return nil
}

func index[T any](objects []T, key func(*T) string) map[string]*T {
	indexed := make(map[string]*T, len(objects))
	for i := range objects {
		indexed[key(&objects[i])] = &objects[i]
	}
	return indexed
}

func (a *audit) alternateOf(e *exchange) (string, bool) {
	const key = "alternate-exchange"
	if name, ok := option[string](e.Arguments, key); ok {
		return name, true
	}
	if i := slices.IndexFunc(a.policies, func(p policy) bool { return p.Name == e.Policy }); i >= 0 {
		return option[string](a.policies[i].Definition, key)
	}
	return "", false
}

func (a *audit) checkExchange(e *exchange) {
	if e.Name == "" || strings.HasPrefix(e.Name, "amq.") {
		return // the broker's own
	}
	s := a.about("exchange", e.Name)
	if !e.Durable {
		s.note(Serious, "exchange_not_durable", "it and its bindings vanish when the broker restarts", "Delete it, and declare it again as durable.")
	}
	if e.AutoDelete {
		s.note(Warning, "exchange_auto_delete", "it is deleted with its last binding", "Delete it, and declare it again without auto_delete.")
	}
	switch alternate, has := a.alternateOf(e); {
	case has && a.exchanges[alternate] == nil:
		s.note(Serious, "alternate_exchange_missing", fmt.Sprintf("its alternate exchange %q does not exist", alternate),
			"Declare that exchange, and bind a queue to it.")
	case !has && a.bindings[e.Name] == nil:
		s.note(Serious, "exchange_unbound", "it has no binding and no alternate exchange, so no message for it reaches a queue",
			"Bind a queue to it, give it an alternate-exchange, or delete it.")
	}
}

func (a *audit) checkConsumers(consumers []consumer) {
	for _, c := range consumers {
		if q := a.queues[c.Queue.Name]; q == nil || q.Exclusive {
			continue
		}
		s := subject{a.Report, fmt.Sprintf("consumer %q of queue %q", c.Tag, c.Queue.Name)}
		if !c.AckRequired {
			s.note(Serious, "consumer_auto_ack", "messages count as handled once sent to it, so a crash loses all that it has received",
				"Acknowledge each message after handling it, or use a subscription.")
		} else if c.Prefetch == 0 {
			s.note(Warning, "consumer_unlimited_prefetch", "it takes the whole backlog at once, which can exhaust its memory",
				"Set a prefetch count with basic.qos before consuming.")
		}
	}
}
