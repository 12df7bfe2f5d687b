package secure

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"spoolgate/test/drill/fault"
	"spoolgate/test/rig"
)

func TestKeysRotateUnderLoad(t *testing.T) {
	t.Parallel()
	const nextKey = "alice-key-next-e27b"
	withKeys := func(hashes ...string) string { return "callers: [{name: alice, key_sha256: " + array(hashes...) + "}]" }
	g := start(t, withKeys(hash(aliceKey)))
	earlier := g.as(aliceKey).accept(t, delayed).ID
	traffic := startLoad(t, g.as(aliceKey))

	g.reload(t, settingsFile, withKeys(hash(aliceKey), hash(nextKey)))
	traffic.use(g.as(nextKey))
	g.reload(t, settingsFile, withKeys(hash(nextKey)))
	traffic.finish()

	g.as(aliceKey).refused(t, "POST "+single, delayed, http.StatusUnauthorized, "unauthorized")
	g.as(nextKey).call(t, "GET "+single+"/"+earlier, "", http.StatusOK)
}

func TestChangedFilesApplyWithoutASignal(t *testing.T) {
	t.Parallel()
	g := start(t, callers(""))
	g.write(t, settingsFile, callers("admin: true"))
	g.awaitLog(t, 0, "settings reloaded")
	g.as(aliceKey).overview(t, "")
}

func TestCertificatesRotateUnderLoad(t *testing.T) {
	t.Parallel()
	g, oldCA, nextCA := prepare(t), newAuthority(), newAuthority()
	showing := func(id identity) client {
		config := oldCA.trustedBy(id)
		config.RootCAs.AddCert(nextCA.Leaf)
		return g.anonymous().over(config)
	}
	oldClient, nextIdentity := showing(oldCA.issue("client")), nextCA.issue("client")
	g.write(t, "server.pem", oldCA.issue("server", loopback).both())
	g.write(t, "ca.pem", oldCA.pem)
	g.start(t, mutualHTTPS)
	traffic := startLoad(t, oldClient)

	g.reload(t, "server.pem", nextCA.issue("server", loopback).both())
	g.reload(t, "ca.pem", oldCA.pem+nextCA.pem)
	traffic.use(g.anonymous().over(nextCA.trustedBy(nextIdentity)))
	g.reload(t, "ca.pem", nextCA.pem)
	traffic.finish()

	oldClient.failsHandshake(t, "a certificate from the retired CA")
}

func TestBrokerPasswordRotatesUnderLoad(t *testing.T) {
	t.Parallel()
	const nextPassword = "second-password-19fe"
	proxy := fault.NewProxy(t, tlsListener)
	g := prepareAMQPS(t, amqps(rotatingLogin, proxy.Addr())).start(t, amqpsFiles)
	c := g.anonymous()
	c.awaitBrokers(t, "connected")
	traffic := startLoad(t, c)

	_, err := node.Ctl(t.Context(), "change_password", "rotating", nextPassword)
	rig.Must(t, err)
	// The broker checks a password only at login, so force one.
	proxy.Set(fault.Cut)
	proxy.Set(fault.Healthy)
	c.awaitBrokers(t, "password")
	traffic.progress()

	g.reload(t, "urls", amqps("rotating:"+nextPassword, proxy.Addr()))
	traffic.finish()
}

func TestABadReloadKeepsTheOldSettings(t *testing.T) {
	t.Parallel()
	g, ca := prepareFor(t, node.URL()), newAuthority()
	server := ca.issue("server", loopback)
	good := map[string]string{"server.pem": server.both(), "urls": node.URL(), settingsFile: https + callers("")}
	for name, contents := range good {
		g.write(t, name, contents)
	}
	g.start(t, good[settingsFile])
	alice, ops := g.as(aliceKey).over(ca.trustedBy()), g.as(opsKey).over(ca.trustedBy())
	traffic := startLoad(t, alice)
	failures := func() string { return string(ops.call(t, "GET /metrics", "", http.StatusOK).Body) }

	// Settings that parse would also make alice an admin, if applied in part.
	promoted := callers("admin: true")
	for _, c := range []struct{ file, contents, why string }{
		{settingsFile, "callers: [", "yaml"},
		{settingsFile, https + callers("admn: true"), "did you mean admin"},
		{settingsFile, https + callers("admin: true, publish: null"), "publish"},
		{settingsFile, https, "removing every caller"},
		{settingsFile, promoted, "HTTPS on or off"},
		{settingsFile, https + promoted + "auth: {allow_anonymous: true}", "[auth.allow_anonymous] needs a restart"},
		{settingsFile, mutualHTTPS + promoted, "tls.client_ca_file: open"},
		{"server.pem", server.certPEM + ca.keyPEM, "a certificate and its key"},
		{"urls", "", "at least one URL"},
		{"urls", node.URL() + "other", "vhost needs a restart"},
	} {
		g.changeUntilLogged(t, c.file, c.contents, c.why)
		contains(t, "the overview", fmt.Sprint(ops.overview(t, "").Problems), c.why)
		contains(t, "the metrics", failures(), "gateway_reload_failed 1")
		alice.refused(t, "GET /v1/overview", "", http.StatusForbidden, "forbidden")
		g.anonymous().over(ca.trustedBy()).refused(t, "POST "+single, delayed, http.StatusUnauthorized, "unauthorized")
		g.write(t, c.file, good[c.file])
	}
	equal(t, "the number of reloads", strings.Count(g.Logs(), `"settings reloaded"`), 0)

	g.reload(t, settingsFile, https+promoted)
	alice.overview(t, "")
	rig.Eventually(t, patience, func() error { return mentions("the metrics", failures(), "gateway_reload_failed 0") })
	traffic.finish()
}
