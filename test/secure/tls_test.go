package secure

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"spoolgate/test/drill/fault"
	"spoolgate/test/rig"
)

const (
	https       = "tls: {cert_file: $DIR/server.pem, key_file: $DIR/server.pem}\n"
	mutualHTTPS = "tls: {cert_file: $DIR/server.pem, key_file: $DIR/server.pem, client_ca_file: $DIR/ca.pem}\n"

	amqpsFiles = "amqp: {ca_file: $DIR/broker-ca.pem, cert_file: $DIR/client.pem, key_file: $DIR/client.pem}\n"
)

func (c client) failsHandshake(t *testing.T, why string) {
	t.Helper()
	if resp, err := c.try(t, "GET /healthz", ""); err == nil {
		t.Errorf("a client with %s was answered %s", why, resp)
	}
}

func TestHTTPS(t *testing.T) {
	t.Parallel()
	g, ca, queue := prepare(t), newAuthority(), newQueue(t)
	probes := must(rig.FreeAddress(t.Context()))
	g.write(t, "server.pem", ca.issue("server", loopback).both())
	g.start(t, callers("")+https+"metrics: {listen: "+probes+"}")

	equal(t, "the status", g.as(aliceKey).over(ca.trustedBy()).settle(t, hello(queue)).Status, rig.Acked)
	client{Client: g.Unchecked()}.call(t, "GET /healthz", "", http.StatusBadRequest)
	outdated := ca.trustedBy()
	outdated.MinVersion, outdated.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	g.anonymous().over(outdated).failsHandshake(t, "TLS 1.1")

	plain := client{Client: rig.NewClient("http://" + probes).Unchecked()}
	for route, want := range map[string]int{"GET /healthz": 200, "GET /readyz": 200, "GET /metrics": 200, "GET /v1/overview": 404, "POST " + single: 404} {
		plain.call(t, route, "", want)
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	g, ca := prepare(t), newAuthority()
	g.write(t, "server.pem", ca.issue("server", loopback).both())
	g.write(t, "ca.pem", ca.pem)
	g.start(t, callers("")+mutualHTTPS)

	certified := ca.trustedBy(ca.issue("alice"))
	g.as(aliceKey).over(certified).accept(t, delayed)
	g.anonymous().over(certified).refused(t, "POST "+single, delayed, http.StatusUnauthorized, "unauthorized")
	g.as(aliceKey).over(ca.trustedBy()).failsHandshake(t, "no certificate")
	g.as(aliceKey).over(ca.trustedBy(newAuthority().issue("alice"))).failsHandshake(t, "another CA's certificate")
}

func amqps(login, address string) string { return "amqps://" + login + "@" + address + "/" }

// prepareAMQPS writes the files that amqpsFiles names.
func prepareAMQPS(t *testing.T, urls ...string) gateway {
	t.Helper()
	g := prepareFor(t, urls...)
	g.write(t, "broker-ca.pem", brokerCA.pem)
	g.write(t, "client.pem", brokerCA.issue("gateway").both())
	return g
}

func TestAMQPSAcrossFailover(t *testing.T) {
	t.Parallel()
	// Two names, since each address must be verified under its own.
	byAddress, byName := fault.NewProxy(t, tlsListener), fault.NewProxy(t, tlsListener)
	g := prepareAMQPS(t, amqps(appLogin, byAddress.Addr()), amqps(appLogin, strings.Replace(byName.Addr(), "127.0.0.1", "localhost", 1)))
	c := g.start(t, amqpsFiles).anonymous()
	traffic := startLoad(t, c)
	for _, proxy := range []*fault.Proxy{byAddress, byName} {
		rig.Eventually(t, patience, func() error {
			if brokers := c.overview(t, "").Brokers; brokers[0].State != "connected" || brokers[1].State != "connected" {
				return fmt.Errorf("the brokers are %v", brokers)
			}
			return nil
		})
		proxy.Set(fault.Cut)
		c.awaitBrokers(t, " down ")
		equal(t, "the status with one address down", c.settle(t, traffic.envelope()).Status, rig.Acked)
		proxy.Set(fault.Healthy)
	}
	traffic.finish()
}

func TestAMQPSHoldsMessagesUntilItsFilesAreRight(t *testing.T) {
	t.Parallel()
	stranger, queue := newAuthority(), newQueue(t)
	g := prepareAMQPS(t, amqps(appLogin, tlsListener))
	g.write(t, "broker-ca.pem", stranger.pem)
	g.write(t, "client.pem", stranger.issue("gateway").both())
	c := g.start(t, amqpsFiles).anonymous()
	id := c.accept(t, hello(queue)).ID
	c.awaitBrokers(t, "certificate signed by unknown authority")

	logged := len(g.Logs())
	g.reload(t, "broker-ca.pem", brokerCA.pem)
	g.awaitLog(t, logged, "broker unavailable")
	equal(t, "the broker, which does not know the client's CA,", c.overview(t, "").Brokers[0].State, "down")

	g.reload(t, "client.pem", brokerCA.issue("gateway").both())
	status := c.finalStatus(t, id)
	equal(t, "the status", status.Status, rig.Acked)
	equal(t, "the attempts", status.Attempts, 1)
}

func TestTLSSettingsThatCannotWorkStopTheStart(t *testing.T) {
	t.Parallel()
	g := prepareAMQPS(t, node.URL())
	g.refusesToStart(t, amqpsFiles, "password in the clear")
	g.refusesToStart(t, https, "tls.cert_file: open")
	g.refusesToStart(t, "tls: {client_ca_file: $DIR/broker-ca.pem}", "tls.cert_file is needed")
}
