//go:build external

package deploy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

// TestSizing prints, under -v, the table in docs/storage.md.
func TestSizing(t *testing.T) {
	binary, err := rig.Build(t.Context(), t.TempDir(), rig.BuildOptions{NoRace: true})
	rig.Must(t, err)
	node := rabbit.New(t, rabbit.Options{})

	for _, c := range []struct {
		messages, perRequest, bodyBytes int
		keyed                           bool
	}{
		{10_000, 1, 256, false},
		{50_000, 100, 256, false},
		{20_000, 100, 1 << 10, false},
		{10_000, 100, 10 << 10, false},
		{10_000, 1, 256, true},
		{400_000, 100, 256, true}, // enough for keys to leave their log for the index
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			g := rig.New(t, rig.Options{Binary: binary, AMQPURLs: []string{node.URL()}})
			post(t, g, "/v1/admin/pause", "")
			empty, body := usedBytes(t, g), strings.Repeat("x", c.bodyBytes)
			for range c.messages / c.perRequest {
				envelopes := make([]string, c.perRequest)
				for i := range envelopes {
					key := "null"
					if c.keyed {
						key = `"` + uuid.NewString() + `"`
					}
					// Nothing is bound, so the broker acks it and keeps nothing.
					envelopes[i] = fmt.Sprintf(`{"exchange":"amq.topic","routing_key":"order.created","mandatory":false,"body":%q,"idempotency_key":%s}`, body, key)
				}
				post(t, g, "/v1/messages/batch", "["+strings.Join(envelopes, ",")+"]")
			}
			pending := (usedBytes(t, g) - empty) / c.messages
			post(t, g, "/v1/admin/resume", "")
			rig.Must(t, g.AwaitDrained(t.Context()))
			acked := (usedBytes(t, g) - empty) / c.messages

			t.Logf("%d bytes a message while pending, and %d once acked", pending, acked)
			if pending < c.bodyBytes || acked >= pending {
				t.Error("a pending message must hold its body, and an acked one must let it go")
			}
		})
	}
}

func post(t *testing.T, g *rig.Gateway, path, body string) {
	t.Helper()
	resp, err := g.Unchecked().Post(t.Context(), path, []byte(body))
	if err != nil || !resp.Succeeded() {
		t.Fatalf("POST %s: %v %v", path, resp, err)
	}
}

func usedBytes(t *testing.T, g *rig.Gateway) int {
	t.Helper()
	resp, err := g.Get(t.Context(), "/v1/overview")
	rig.Must(t, err)
	var overview struct {
		Spool struct {
			Used int `json:"used_bytes"`
		}
	}
	rig.Must(t, json.Unmarshal(resp.Body, &overview))
	return overview.Spool.Used
}
