package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"spoolgate/test/rig"
)

func TestMessagesAtTheLimitsAreDelivered(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	with := func(members string) rig.Request { return post(single+waiting, envelope(queue, `"body":"",`+members)) }
	longest := strings.Repeat("x", 255)
	for name, req := range map[string]rig.Request{
		"short strings": with(fmt.Sprintf(`"properties":{"type":%q},"headers":{%[1]q:1}`, longest)),
		"header depth":  with(`"headers":` + nestedTables(16)),
		"header count":  with(`"headers":{"a":` + arrayOf(1023, "1") + `}`),
		"header size":   with(`"headers":{"a":"` + strings.Repeat("x", 63*kib) + `"}`),
		"expiration":    with(`"properties":{"expiration":315360000000}`),
	} {
		t.Run(name, func(t *testing.T) { g.roundTrip(t, queue, req) })
	}
	t.Run("body", func(t *testing.T) {
		body := strings.Repeat(everyByte(), 16*mib/256)
		if got := g.roundTrip(t, queue, post(rawTo(queue), body)); string(got.Body) != body {
			t.Errorf("the %d bytes that arrived are not the %d sent", len(got.Body), len(body))
		}
	})
	t.Run("batch", func(t *testing.T) {
		receipts := g.many(t, post(batch, arrayOf(10_000, hello(queue))), http.StatusAccepted)
		rig.Must(t, g.AwaitDrained(bounded(t)))
		equal(t, "receipts", len(receipts), 10_000)
		equal(t, "arrivals", arrivals(t, queue), ids(receipts))
	})
}

func TestOversizedRequestsAreRefusedAndStoreNothing(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	body := strings.Repeat("x", 16*mib+1)
	padded := array(hello("q")) + strings.Repeat(" ", 64*mib)
	for name, req := range map[string]rig.Request{
		"raw body":          post(raw+"?routing_key=q", body, "Expect", "100-continue"),
		"envelope body":     post(single, envelope("q", `"body":"`+body+`"`)),
		"request":           post(batch, padded, "Expect", "100-continue"),
		"request, unpacked": post(batch, gzipped(t, padded), "Content-Encoding", "gzip"),
		"array":             post(batch, arrayOf(10_001, hello("q"))),
		"NDJSON":            post(batch, strings.Repeat(hello("q")+"\n", 10_001), "Content-Type", "application/x-ndjson"),
	} {
		t.Run(name, func(t *testing.T) { g.refused(t, req, http.StatusRequestEntityTooLarge, "too_large") })
	}
	g.requireEmpty(t)
}

func TestFullSpoolRefusesStaysReadyAndRecovers(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t, "--spool-max-bytes", "16MiB"), newQueue(t, nil)
	req := post(raw+"?routing_key="+queue, strings.Repeat("x", mib))
	var accepted []string
	for len(accepted) <= 16 {
		resp, err := g.Do(t.Context(), req)
		rig.Must(t, err)
		receipt, err := resp.Status()
		if err != nil {
			break
		}
		accepted = append(accepted, receipt.ID)
	}
	if len(accepted) == 0 || len(accepted) > 16 {
		t.Fatalf("a spool of 16 MiB took %d messages of 1 MiB", len(accepted))
	}
	contains(t, "the refusal", g.refused(t, req, http.StatusServiceUnavailable, "spool_full").Detail, "pending")
	g.call(t, get("/readyz"), http.StatusOK)

	g.restartConnected(t)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	equal(t, "arrivals", arrivals(t, queue), accepted)
	rig.Eventually(t, patience, func() error { return g.answers(t.Context(), req, http.StatusAccepted) })
}

// answers returns nil if a request is answered with code.
func (g gateway) answers(ctx context.Context, req rig.Request, code int) error {
	resp, err := g.Do(ctx, req)
	if err == nil && resp.Code != code {
		return fmt.Errorf("got %s, want %d", resp, code)
	}
	return err
}

func TestRequestsBeyondTheMemoryBudgetAreShed(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	// Uploads that stall hold their memory: 17 of them need more than 256 MiB.
	// They stall early, since a client that is still writing may miss the answer.
	const uploads, size, sent = 17, 16 * mib, 32 << 10
	body := make([]byte, size)
	answers := make(chan *rig.Response, uploads)
	stall, release := io.Pipe()
	var clients sync.WaitGroup
	for range uploads {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+raw+"?routing_key=q", io.MultiReader(bytes.NewReader(body[:sent]), stall))
		rig.Must(t, err)
		req.ContentLength = size
		req.Header.Set("Expect", "100-continue")
		clients.Go(func() {
			if resp, err := g.Send(req); err == nil {
				answers <- resp
			} else if errors.Is(err, rig.ErrContract) {
				t.Error(err)
			}
		})
	}
	var first *rig.Response
	select {
	case first = <-answers:
	case <-bounded(t).Done():
	}
	release.CloseWithError(errors.New("the client gave up"))
	clients.Wait()
	if first == nil {
		t.Fatal("no upload was refused")
	}
	problem, err := first.Problem()
	rig.Must(t, err)
	equal(t, "code", problem.Code, "overloaded")

	g.requireEmpty(t)
	rig.Eventually(t, patience, func() error {
		return g.answers(t.Context(), post(raw+"?routing_key=q", string(body)), http.StatusAccepted)
	})
}

func TestBatchesGiveTheirRoomBack(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	// Each counts as 10,000 messages until it is decoded, and 20 fill the room.
	braces := envelope("q", `"body":"`+strings.Repeat("{", 10_000)+`"`)
	for range 21 {
		g.many(t, post(batch, array(braces)), http.StatusAccepted)
		g.refused(t, post(batch, array(braces, "{}")), http.StatusBadRequest, "invalid_request")
	}
}

// As Python's urllib does.
func TestClientThatWritesAllBeforeReadingSeesTheRefusal(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+raw+"?routing_key=q", bytes.NewReader(make([]byte, 32*mib)))
	rig.Must(t, err)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", req.Host)
	rig.Must(t, err)
	defer conn.Close()
	rig.Must(t, req.Write(conn))
	resp, err := http.ReadResponse(bufio.NewReader(conn), req)
	rig.Must(t, err)
	defer resp.Body.Close()
	equal(t, "the status", resp.StatusCode, http.StatusRequestEntityTooLarge)
}
