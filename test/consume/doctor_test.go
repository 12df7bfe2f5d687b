package consume

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

func ctl(t *testing.T, args ...string) {
	t.Helper()
	_, err := node.Ctl(context.WithoutCancel(t.Context()), args...)
	rig.Must(t, err)
}

// command runs the binary, with none of this process's settings.
func command(t *testing.T, args ...string) (output string, exitCode int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// examine returns the doctor's findings, each as "severity check object".
func examine(t *testing.T, urls, management string, args ...string) (findings []string) {
	t.Helper()
	output, exitCode := command(t, append([]string{"doctor", "--json", "--amqp-urls", urls, "--management-url", management}, args...)...)
	var report struct {
		Findings []struct{ Severity, Check, Object, Problem, Fix string }
	}
	rig.Must(t, json.Unmarshal([]byte(output), &report))
	serious := false
	for _, f := range report.Findings {
		if f.Problem == "" || f.Fix == "" {
			t.Errorf("%+v lacks a problem or a fix", f)
		}
		findings, serious = append(findings, f.Severity+" "+f.Check+" "+f.Object), serious || f.Severity == "serious"
	}
	equal(t, "whether the doctor failed", exitCode != 0, serious)
	return findings
}

func starting(findings []string, prefix string) bool {
	return slices.ContainsFunc(findings, func(finding string) bool { return strings.HasPrefix(finding, prefix) })
}

// awaitFindings allows for the management API, which lags behind the broker.
func awaitFindings(v *vhost, want ...string) {
	v.t.Helper()
	rig.Eventually(v.t, patience, func() error {
		findings := examine(v.t, v.URL, node.ManagementURL())
		if missing := slices.DeleteFunc(slices.Clone(want), func(w string) bool { return starting(findings, w) }); len(missing) > 0 {
			return fmt.Errorf("the findings lack %q: %q", missing, findings)
		}
		return nil
	})
}

func TestDoctorNamesTheStageThatFails(t *testing.T) {
	t.Parallel()
	nowhere, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	// Neither an address's nor a certificate's fault, but not AMQP.
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(untrusted.Close)

	// An empty label makes the name fail in the resolver, with no query sent.
	const unresolvable = "no..such.invalid:5672"
	got := examine(t, strings.Join([]string{
		node.URL(), "amqp://" + unresolvable, "amqp://" + nowhere, "amqps://" + untrusted.Listener.Addr().String(),
		"amqp://" + web.Listener.Addr().String(), "amqp://guest:wrong@" + node.Address(),
	}, ","), web.URL)
	sameOrder(t, "the findings", got, []string{
		"serious dns address " + unresolvable, "serious tcp address " + nowhere, "serious tls address " + untrusted.Listener.Addr().String(),
		"serious amqp address " + web.Listener.Addr().String(), "serious login address " + node.Address(),
		"serious management management API " + web.Listener.Addr().String(),
	})

	output, exitCode := command(t, "doctor", "--amqp-urls", node.URL()+"absent", "--management-url", node.ManagementURL()+"/api/")
	if !containsAll(output, "dns ok", "login ok", "vhost FAILED", "RabbitMQ "+node.Version, "Fix: ") || strings.Contains(output, "guest:guest") || exitCode != 1 {
		t.Errorf("exit code %d, and:\n%s", exitCode, output)
	}
}

func TestDoctorAuditsAVHostSetUpWrongly(t *testing.T) {
	t.Parallel()
	v := newVHost(t)
	ch := v.channel()
	rig.Must(t, ch.ExchangeDeclare("transient", "fanout", false, true, false, false, nil))
	rig.Must(t, ch.ExchangeDeclare("unbound", "fanout", true, false, false, false, nil))
	rig.Must(t, ch.ExchangeDeclare("dangling", "fanout", true, false, false, false, amqp.Table{"alternate-exchange": "absent"}))
	rig.Must(t, ch.ExchangeDeclare("by-policy", "fanout", true, false, false, false, nil))
	v.manage(http.MethodPut, "policies/"+v.name+"/ae", `{"pattern":"^by-policy$","apply-to":"exchanges","definition":{"alternate-exchange":"transient"}}`)
	v.manage(http.MethodPut, "policies/"+v.name+"/cap", `{"pattern":"^by-policy$","apply-to":"queues","definition":{"max-length-bytes":1000}}`)
	_, err := ch.QueueDeclare("transient", false, true, false, false, nil)
	rig.Must(t, err)
	_, err = ch.QueueDeclare("private", false, true, true, false, nil)
	rig.Must(t, err)
	rig.Must(t, ch.QueueBind("transient", "", "transient", false, nil))
	for name, args := range map[string]amqp.Table{
		"capped": {"x-max-length": 5}, "rejecting": rig.RejectingAfter(5), "by-policy": nil, "brief": {"x-message-ttl": 5},
		"limited": quorum(amqp.Table{"x-delivery-limit": 3}), "plain": rig.Quorum(), "dangling": {"x-dead-letter-exchange": "absent"},
	} {
		v.queue(name, args)
	}
	for tag, c := range map[string]struct {
		autoAck  bool
		prefetch int
	}{"hasty": {true, 0}, "greedy": {false, 0}, "careful": {false, 10}} {
		rig.Must(t, ch.Qos(c.prefetch, 0, false))
		_, err := ch.Consume("rejecting", tag, c.autoAck, false, false, false, nil)
		rig.Must(t, err)
	}

	want := []string{
		`serious exchange_not_durable exchange "transient"`, `warning exchange_auto_delete exchange "transient"`,
		`serious exchange_unbound exchange "unbound"`, `serious alternate_exchange_missing exchange "dangling"`,
		`serious queue_not_durable queue "transient"`, `warning queue_auto_delete queue "transient"`,
		`serious drop_head queue "capped"`, `serious drop_head queue "by-policy"`, `warning ttl_without_dead_letters queue "brief"`,
		`serious delivery_limit_without_dead_letters queue "limited"`,
		`serious dead_letter_target_missing queue "dangling"`, `warning dead_letters_at_most_once queue "dangling"`,
		`serious consumer_auto_ack consumer "hasty" of queue "rejecting"`, `warning consumer_unlimited_prefetch consumer "greedy" of queue "rejecting"`,
		`warning order_needs_single_consumer queue "plain"`, fmt.Sprintf("warning disk_limit_low node %q", node.Name),
	}
	for _, name := range []string{"transient", "capped", "rejecting", "by-policy", "brief", "limited", "plain", "dangling"} {
		want = append(want, fmt.Sprintf("warning queue_unreplicated queue %q", name))
	}
	if !strings.HasPrefix(node.Version, "3.") {
		want = append(want, `warning delivery_limit_without_dead_letters queue "plain"`)
	}
	slices.Sort(want)
	config := writeFile(t, `subscriptions: [{name: s, queue: plain, url: "`+node.ManagementURL()+`", order_by: routing_key}]`)
	rig.Eventually(t, patience, func() error {
		if got := slices.Sorted(slices.Values(examine(t, v.URL, node.ManagementURL(), "--config", config))); !slices.Equal(got, want) {
			return fmt.Errorf("the findings are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		return nil
	})
}

func TestDoctorPassesWhatTheGatewayDeclares(t *testing.T) {
	t.Parallel()
	v, _, _ := subscribe(t, "", accepting)
	for _, finding := range examine(t, v.URL, node.ManagementURL()) {
		if !strings.HasPrefix(finding, "warning queue_unreplicated") && !strings.HasPrefix(finding, "warning disk_limit_low") &&
			finding != `warning delivery_limit_without_dead_letters queue "work"` {
			t.Errorf("the doctor finds %s", finding)
		}
	}
}
