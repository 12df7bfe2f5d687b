package app

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.uber.org/goleak"

	"spoolgate/internal/config"
	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// TestRunLeavesNoGoroutine lives through each outcome, a dead address and a
// lost broker, in this process, where leaks can be seen.
func TestRunLeavesNoGoroutine(t *testing.T) {
	node := rabbit.New(t, rabbit.Options{})
	dead, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	source := config.NewSource(flags, nil)
	rig.Must(t, flags.Parse([]string{"--listen=127.0.0.1:0", "--spool-dir=" + t.TempDir(), "--amqp-urls=amqp://" + dead + "," + node.URL()}))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	logs, log := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- Run(ctx, Options{Source: source, Log: log})
		log.Close()
	}()
	address := make(chan string, 1)
	go func() {
		defer close(address)
		for lines := bufio.NewScanner(logs); lines.Scan(); {
			if found, ok := rig.ListeningAddress(lines.Bytes()); ok {
				address <- found
			}
		}
	}()

	url := "http://" + <-address + "/v1/messages?wait="
	publish := func(wait, envelope, want string) {
		t.Helper()
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+wait, strings.NewReader(envelope))
		rig.Must(t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		rig.Must(t, err)
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); !strings.Contains(string(answer), `"status":"`+want+`"`) {
			t.Errorf("%s was answered %s, want %s", envelope, answer, want)
		}
	}
	publish("30s", `{"exchange":"amq.fanout","mandatory":false,"body":1}`, "acked")
	publish("30s", `{"routing_key":"nowhere","body":1}`, "returned")
	publish("30s", `{"exchange":"missing","body":1}`, "failed")
	node.Kill()
	publish("10ms", `{"routing_key":"nowhere","body":1}`, "pending")
	stop()
	rig.Must(t, <-ended)
}
