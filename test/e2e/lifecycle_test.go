package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

func TestMessagesAcceptedWithTheBrokerDownSurviveSIGKILL(t *testing.T) {
	t.Parallel()
	g, queue := disconnected(t), newQueue(t, rig.Quorum())
	var accepted []string
	for range 3 {
		accepted = append(accepted, ids(g.many(t, post(batch, arrayOf(500, hello(queue))), http.StatusAccepted))...)
		accepted = append(accepted, g.accept(t, hello(queue)))
		accepted = append(accepted, g.one(t, post(raw+"?routing_key="+queue, "hello"), http.StatusAccepted).ID)
		g.Kill()
		rig.Must(t, g.Start(t.Context()))
	}
	equal(t, "pending", g.metrics(t).Sum("gateway_messages_pending"), float64(len(accepted)))

	g.Kill()
	g.restartConnected(t)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	equal(t, "arrivals", arrivals(t, queue), accepted)
	requireOutcome(t, g.status(t, accepted[0]), acked)
}

func TestSIGTERMUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, rig.Quorum())
	accepted := make([][]string, 16)
	var clients sync.WaitGroup
	for i := range accepted {
		clients.Go(func() {
			for {
				resp, err := g.Post(t.Context(), batch, []byte(arrayOf(10, hello(queue))))
				if errors.Is(err, rig.ErrContract) {
					t.Error(err)
				}
				if err != nil {
					return
				}
				receipts, err := resp.Statuses()
				if err != nil {
					return
				}
				accepted[i] = append(accepted[i], ids(receipts)...)
			}
		})
	}
	t.Cleanup(clients.Wait)
	rig.Eventually(t, patience, func() error {
		if settled := g.metrics(t).Sum("gateway_messages_settled_total"); settled < 1000 {
			return fmt.Errorf("only %v messages have settled", settled)
		}
		return nil
	})
	rig.Must(t, g.Stop(bounded(t)))
	clients.Wait()

	g.restartConnected(t)
	rig.Must(t, g.AwaitDrained(bounded(t)))
	equal(t, "arrivals", sorted(arrivals(t, queue)), sorted(slices.Concat(accepted...)))
}

func TestShutdownAnswersRequestsInProgress(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			g := disconnected(t)
			var clients errgroup.Group
			clients.Go(func() error { return g.answers(t.Context(), post(single+waiting, hello("q")), http.StatusAccepted) })
			rig.Must(t, g.AwaitMetric(bounded(t), 1, "gateway_messages_pending"))
			finishUpload := g.beginUpload(t, &clients)

			rig.Must(t, g.Signal(signal))
			rig.Eventually(t, patience, func() error {
				if g.answers(t.Context(), get("/readyz"), http.StatusOK) == nil {
					return errors.New("still ready")
				}
				return nil
			})
			finishUpload()
			rig.Must(t, clients.Wait())
			rig.Must(t, g.Wait(bounded(t)))

			rig.Must(t, g.Start(t.Context()))
			equal(t, "pending", g.metrics(t).Sum("gateway_messages_pending"), 2)
		})
	}
}

// beginUpload starts a publish that must end in 202, and returns once the gateway is reading its body.
func (g gateway) beginUpload(t *testing.T, clients *errgroup.Group) (finish func()) {
	t.Helper()
	body, sender := io.Pipe()
	reading, began := context.WithCancel(bounded(t))
	defer began()
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: began})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+raw+"?routing_key=q", io.MultiReader(strings.NewReader("hello"), body))
	rig.Must(t, err)
	req.Header.Set("Expect", "100-continue")
	clients.Go(func() error {
		resp, err := g.Send(req)
		if err == nil {
			_, err = resp.Status()
		}
		return err
	})
	<-reading.Done()
	return func() { rig.Must(t, sender.Close()) }
}

func TestSecondGatewayOnOneSpoolIsRefused(t *testing.T) {
	t.Parallel()
	first := disconnected(t)
	contains(t, "the refusal", refusalToStart(t, rig.Options{SpoolDir: first.SpoolDir}), first.SpoolDir)
	first.accept(t, hello("q"))
}

// This test has a broker of its own, to stop and to give a low size limit.
func TestWorkersUseEveryAddressAndReconnect(t *testing.T) {
	t.Parallel()
	own := rabbit.New(t, rabbit.Options{Config: []string{"max_message_size = 4096"}})
	nowhere, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	state := func(g gateway, address, want string) {
		rig.Must(t, g.AwaitMetric(bounded(t), 1, "gateway_broker_state", "address="+address, "state="+want))
	}

	t.Run("connections spread over the live addresses", func(t *testing.T) {
		g := start(t, rig.Options{AMQPURLs: []string{"amqp://guest:guest@" + nowhere + "/", own.URL(), node.URL()}})
		state(g, nowhere, "down")
		state(g, own.Address(), "connected")
		state(g, node.Address(), "connected")
		requireOutcome(t, g.settle(t, hello(uniqueName())), noRoute)
	})

	g := start(t, rig.Options{AMQPURLs: []string{own.URL()}})
	rig.Must(t, rig.Broker{URL: own.URL()}.DeclareQueue(t.Context(), "q", rig.Quorum()))
	t.Run("a body over the broker's limit fails", func(t *testing.T) {
		status := g.one(t, post(rawTo("q"), strings.Repeat("x", 4097)), http.StatusOK)
		requireOutcome(t, status, invalidMessage)
	})

	rig.Must(t, own.Stop(bounded(t)))
	state(g, own.Address(), "down")
	id := g.accept(t, hello("q"))
	rig.Must(t, own.Start(t.Context()))
	status := g.finalStatus(t, id)
	requireOutcome(t, status, acked)
	equal(t, "attempts", status.Attempts, 1)
	state(g, own.Address(), "connected")
}
