//go:build linux

package drill

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/drill/load"
	"spoolgate/test/rig"
)

const (
	memoryCap    = 1 << 30
	largestBody  = 16 << 20
	quickRefusal = 10 * time.Second
	// discard is a publish that the broker confirms and drops.
	discard = "/v1/publish?exchange=amq.direct&routing_key=nowhere&mandatory=false"
)

// underPressure runs press against a gateway with a cap on its memory, which
// must then serve ordinary traffic as if nothing had happened.
func underPressure(t *testing.T, press func(d *drill, good load.Message)) {
	t.Helper()
	d := newParallelDrill(t)
	d.exactlyOnce = true
	good := d.queue("main", rig.Quorum())
	verdict := d.startCapped(memoryCap)
	press(d, good)
	d.eventually(func() error { return d.client.Flood(d.patiently(), load.Always(good), minAccepted) })
	verdict()
	d.finish()
}

// TestSlowClients has clients stall in their headers, and in bodies that between
// them announce far more than the gateway may hold.
func TestSlowClients(t *testing.T) {
	underPressure(t, func(d *drill, good load.Message) {
		d.tolerated = []string{"overloaded"}
		verdict := d.bystander(good, maxHoldUp)
		start := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\n", discard, d.gateway.Address())
		var stalled []net.Conn
		for i := range 100 {
			partial := fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", start, largestBody, make([]byte, i<<9))
			stalled = append(stalled, d.open(start), d.open(partial))
		}
		d.faults += len(stalled)
		d.traffic(load.Always(good))
		d.endure(2 * time.Second)
		if fullForm { // The gateway's timeouts are too long for the short form.
			for _, conn := range stalled {
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatal("the gateway never hung up on a stalled client")
				}
			}
		}
		verdict()
		hangUp(stalled)
	})
}

func TestManyConnections(t *testing.T) {
	underPressure(t, func(d *drill, good load.Message) {
		verdict := d.bystander(good, maxHoldUp)
		request := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: 2\r\n\r\nhi", discard, d.gateway.Address())
		conns := make([]net.Conn, 5000)
		for i := range conns {
			conns[i] = d.open(request)
		}
		for _, conn := range conns {
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			d.must(err)
			d.must(response.Body.Close())
			if response.StatusCode != http.StatusAccepted && response.StatusCode != http.StatusServiceUnavailable {
				t.Fatalf("one of many connections was answered %s", response.Status)
			}
		}
		d.faults += len(conns)
		d.must(d.client.Flood(d.patiently(), load.Always(good), minAccepted))
		verdict()
		hangUp(conns)
	})
}

func TestManyLargeBodies(t *testing.T) {
	underPressure(t, func(d *drill, good load.Message) {
		body := load.Body(0, largestBody)
		envelope := fmt.Appendf(nil, `{"exchange":"amq.direct","mandatory":false,"body":"%s"}`, body)
		accepted := d.atOnce(scale(24, 96), []string{"overloaded"},
			rig.Request{Method: http.MethodPost, Path: discard, Body: body},
			rig.Request{Method: http.MethodPost, Path: "/v1/messages", Body: envelope})
		if accepted == 0 {
			t.Error("not one large body was accepted")
		}
		d.must(d.gateway.AwaitMetric(d.patiently(), float64(accepted), "gateway_messages_settled_total", "status=acked"))
		good.Size = largestBody
		d.must(d.client.Deliver(d.patiently(), good))
	})
}

func TestGzipBomb(t *testing.T) {
	underPressure(t, func(d *drill, _ load.Message) {
		// Gzip members may follow one another, so repeating one makes four gigabytes.
		bomb := slices.Concat(
			d.gzip([]byte(`[{"routing_key":"k","body":"`)),
			bytes.Repeat(d.gzip(bytes.Repeat([]byte{'a'}, 1<<20)), 4<<10))
		request := rig.Request{Method: http.MethodPost, Path: "/v1/messages/batch", Header: http.Header{"Content-Encoding": {"gzip"}}, Body: bomb}
		if accepted := d.atOnce(scale(20, 64), []string{"too_large", "overloaded"}, request); accepted > 0 {
			t.Errorf("%d bombs were accepted", accepted)
		}
	})
}

// atOnce makes count calls side by side, taking the requests in turn. Each must
// be accepted, or refused quickly with one of the codes.
func (d *drill) atOnce(count int, codes []string, requests ...rig.Request) int {
	d.t.Helper()
	var accepted atomic.Int64
	calls, ctx := errgroup.WithContext(d.patiently())
	for i := range count {
		calls.Go(func() error {
			ok, err := acceptedOrRefused(ctx, d.gateway.Client, requests[i%len(requests)], codes)
			if ok {
				accepted.Add(1)
			}
			return err
		})
	}
	d.must(calls.Wait())
	d.faults += count
	return int(accepted.Load())
}

func acceptedOrRefused(ctx context.Context, client *rig.Client, request rig.Request, codes []string) (accepted bool, err error) {
	began := time.Now()
	response, err := client.Do(ctx, request)
	switch {
	case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.ECONNRESET):
		// A refusal hangs up on the rest of the body, which a client may notice first.
	case err != nil:
		return false, err
	case response.Succeeded():
		return true, nil
	default:
		if problem, err := response.Problem(); err != nil || !slices.Contains(codes, problem.Code) {
			return false, fmt.Errorf("the answer is %s, want one of %q", response, codes)
		}
	}
	if took := time.Since(began); took > quickRefusal {
		return false, fmt.Errorf("a refusal took %v, want at most %v", took, quickRefusal)
	}
	return false, nil
}

// open connects to the gateway and sends text.
func (d *drill) open(text string) net.Conn {
	d.t.Helper()
	conn, err := new(net.Dialer).DialContext(d.t.Context(), "tcp", d.gateway.Address())
	d.must(err)
	d.t.Cleanup(func() { _ = conn.Close() })
	d.must(conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, text)
	d.must(err)
	return conn
}

func hangUp(conns []net.Conn) {
	for _, conn := range conns {
		_ = conn.Close()
	}
}

func (d *drill) gzip(plain []byte) []byte {
	d.t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(plain)
	d.must(errors.Join(err, writer.Close()))
	return packed.Bytes()
}
