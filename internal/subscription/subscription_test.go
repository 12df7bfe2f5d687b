package subscription

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"spoolgate/broker"
	"spoolgate/internal/message"
)

func TestSettingsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Settings){
		"name must":      func(s *Settings) { s.Name = "a/b" },
		"queue is req":   func(s *Settings) { s.Queue = "" },
		"too long":       func(s *Settings) { s.Queue = strings.Repeat("q", 250) },
		"url must":       func(s *Settings) { s.URL = "http://user:hunter2 @host" },
		"port over":      func(s *Settings) { s.URL = "http://host:99999" },
		"must not begin": func(s *Settings) { s.Queue = "amq.gen-1" },
		"concurrency":    func(s *Settings) { s.Concurrency, s.Prefetch = 9, 8 },
		"each step":      func(s *Settings) { s.Retry = []time.Duration{0} },
		"order_by must":  func(s *Settings) { s.OrderBy = "tenant" },
		"may add up":     func(s *Settings) { s.OrderBy, s.Retry = "routing_key", []time.Duration{time.Hour} },
		"whsec_":         func(s *Settings) { s.Secrets = "hunter2!" },
		"for an https":   func(s *Settings) { s.Roots = "x" },
		"an earlier one": func(s *Settings) { s.Queue = "first" },
	} {
		all := []Settings{{Name: "first", Queue: "first", URL: "http://host"}, {Name: "second", Queue: "second", URL: "http://host"}}
		spoil(&all[1])
		if err := Complete(all); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no secret", err, want)
		}
	}
}

func TestDelayQueuesAreNamedForTheirPauses(t *testing.T) {
	for pause, want := range map[time.Duration]string{1500 * time.Millisecond: "1500ms", 90 * time.Second: "90s", time.Minute: "1m", 48 * time.Hour: "48h"} {
		if got := (&Settings{Queue: "q"}).delayQueue(pause); got != "q.retry."+want {
			t.Errorf("the queue for %v is %s", pause, got)
		}
	}
}

// FuzzDescribe checks that any message makes a request, from which it can be read back.
func FuzzDescribe(f *testing.F) {
	f.Add("cloudEvents_type", " é%\r\n\x7f\xff😀 ")
	f.Add(attemptsNote, "1")
	f.Fuzz(func(t *testing.T, name, text string) {
		m := message.Message{Headers: message.Table{{Name: name, Value: message.String(text)}}}
		m.Properties.CorrelationID = text
		p := unpack(&broker.Delivery{Message: m}, "q")
		header := describe(p, "s")
		for name, values := range header {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(values[0]) || strings.TrimSpace(values[0]) != values[0] {
				t.Errorf("%q: %q cannot be sent", name, values)
			}
		}
		if back, err := url.PathUnescape(header.Get("X-Gateway-Correlation-Id")); err != nil || back != text {
			t.Errorf("%q reads back as %q, %v", text, back, err)
		}
		if len(p.Headers) > 0 && utf8.ValidString(name) && utf8.ValidString(text) {
			var back map[string]string
			if err := json.Unmarshal([]byte(header.Get("X-Gateway-Headers")), &back); err != nil || back[name] != text {
				t.Errorf("%q: %q reads back as %q, %v", name, text, back, err)
			}
		}
	})
}
