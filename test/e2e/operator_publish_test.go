package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/rig"
)

func bodyText(d amqp.Delivery) string { return string(d.Body) }

func TestCommandPublishesABodyOrAFile(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	cli := g.terminal()
	out := cli.exits(t, 0, "publish", "-r", queue, "-H", "tenant=a=b,c", "-p", "priority=3", "--content-type", "text/csv", "--wait", "1m", "hi").out
	cli.exits(t, 0, "publish", "-r", queue, "--wait", "1m", "--file", configFile(t, everyByte()))
	got := consume(t, queue)
	equal(t, "bodies", collect(got, bodyText), []string{"hi", everyByte()})
	equal(t, "output", out, rig.GatewayID(got[0])+" acked\n")
	equal(t, "metadata", fmt.Sprintln(got[0].Headers["tenant"], got[0].Priority, got[0].ContentType), "a=b,c 3 text/csv\n")

	contains(t, "a return", cli.reading("x").exits(t, 4, "publish", "-r", uniqueName(), "--wait", "1m", "-f", "-").out, "returned no_route")
	contains(t, "a wait that runs out", cli.exits(t, 5, "publish", "-r", queue, "--delay", "1h", "--wait", "1ms", "x").out, "pending delayed")
	contains(t, "a refusal", cli.exits(t, 1, "publish", "-r", queue, "-p", "priorty=3", "x").err, "priority")
}

func TestCommandPublishesLinesOnce(t *testing.T) {
	t.Parallel()
	g, queue := connected(t), newQueue(t, nil)
	input := "\ufeff" + envelope(queue, `"body":{"b": 1.0,  "a":590518626939830271}`) + "\r\n\r\n  \n" +
		envelope(queue, `"body":"own","idempotency_key":"mine"`) + "\n" +
		envelope(queue, `"body":"null","idempotency_key":null`) + "\r\n" +
		envelope(queue, `"body":"`+strings.Repeat("x", mib)+`"`) + "\n" +
		envelope(queue, `"body":{"no newline":"\ud83d","no newline":2}`)
	publish := func(flags ...string) []rig.Status {
		return g.terminal().reading(input).exits(t, 0, append([]string{"publish", "--json", "--idempotency-key", "run"}, flags...)...).statuses(t)
	}
	first := ids(publish("--batch-size", "2"))
	equal(t, "IDs of a second run, in other batches", ids(publish("--wait", "1m")), first)
	got := consume(t, queue)
	equal(t, "arrivals", collect(got, rig.GatewayID), first)
	equal(t, "the JSON body", bodyText(got[0]), `{"b": 1.0,  "a":590518626939830271}`)
	byKey := g.terminal().exits(t, 0, "status", "--json", "--by-key", "run:1", "mine", "run:5")
	equal(t, "IDs by key", ids(byKey.statuses(t)), first[:3])
}

func TestCommandNamesABadLine(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	good := hello("q") + "\n"
	refused := g.terminal().reading(good+good+"\n"+good+envelope("q", `"bdoy":1`)+"\n"+good).exits(t, 1, "publish", "--batch-size", "2")
	contains(t, "the refusal", refused.err, "line 5: bdoy")
	contains(t, "the refusal", refused.err, "nothing from line 4 on")
	equal(t, "receipts", strings.Count(refused.out, "\n"), 2)
	contains(t, "two on a line", g.terminal().reading(hello("q")+good).exits(t, 1, "publish").err, "line 1:")
	equal(t, "pending", g.view(t).Spool.Pending, 2)
}

func TestCommandPublishesALineAtOnceAndStopsOnASignal(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	cmd := g.terminal().command(t, "publish", "--json")
	stdin, err := cmd.StdinPipe()
	rig.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	_, err = io.WriteString(stdin, hello("q")+"\n"+`{"half":`)
	rig.Must(t, err)
	receipt, err := bufio.NewReader(stdout).ReadString('\n')
	rig.Must(t, err)
	equal(t, "status", g.status(t, unmarshalled[rig.Status](t, receipt).ID).Status, rig.Pending)
	rig.Must(t, cmd.Process.Signal(os.Interrupt))
	equal(t, "the end", fmt.Sprint(cmd.Wait()), "exit status 1")
}

func TestCommandRetriesALostAnswerWithoutADuplicate(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	target, err := url.Parse(g.URL)
	rig.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int32
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%2 == 0 {
			forward.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}))
	defer lossy.Close()

	cli := terminal{}.with("GATEWAY_URL=" + lossy.URL)
	contains(t, "one body", cli.exits(t, 0, "publish", "-r", "q", "x").out, "pending duplicate")
	contains(t, "a line", cli.reading(hello("q")).exits(t, 0, "publish").out, "pending duplicate")
	equal(t, "pending", g.view(t).Spool.Pending, 2)
	g.Kill()
	contains(t, "giving up", g.terminal().exits(t, 3, "publish", "-r", "q", "--retry-for", "1ms", "x").err, "again with --idempotency-key")
}
