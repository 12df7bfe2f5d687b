package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spoolgate/test/rig"
)

// fromPowerShell is text as Windows PowerShell's > writes it.
func fromPowerShell(t *testing.T, text string) string {
	t.Helper()
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text+"\n", "\n", "\r\n"))
	rig.Must(t, err)
	return saved
}

func TestSettingsAndSecretsAsPowerShellSavesThem(t *testing.T) {
	t.Parallel()
	saved := func(text string) string { return configFile(t, fromPowerShell(t, text)) }
	pem, err := os.ReadFile(selfSignedFile(t))
	rig.Must(t, err)
	const key = "the-key"
	certificate := saved(string(pem))
	g := start(t, rig.Options{Bare: true, Args: []string{"--config", saved(fmt.Sprintf(`
listen: 127.0.0.1:0
amqp: {urls_file: %q}
tls: {cert_file: %[2]q, key_file: %[2]q, client_ca_file: %[2]q}
callers: [{name: app, key_sha256: %X}]`, saved(node.URL()), certificate, sha256.Sum256([]byte(key))))}})

	cli := terminal{}.with("GATEWAY_URL=https://"+g.Address(),
		"GATEWAY_CA_FILE="+certificate, "GATEWAY_CLIENT_CERT="+certificate, "GATEWAY_CLIENT_KEY="+certificate)
	contains(t, "a call without the key", cli.exits(t, 1, "overview").err, "GATEWAY_KEY")
	cli.exits(t, 0, "publish", "-r", newQueue(t, nil), "--wait", "1m", "--key-file", saved(key), "x")
}

func TestMangledMessagesAreToldTheCause(t *testing.T) {
	t.Parallel()
	g := disconnected(t)
	for body, cause := range map[string]string{
		fromPowerShell(t, hello("q")):                            "UTF-16",
		`'{routing_key:q,body:hello}'`:                           "shell",
		`{routing_key:q,body:hello}`:                             "shell",
		envelope("q", `"body":"","properties":{"priority":"3"}`): "without quotes",
		envelope("q", `"body":"","mandatory":"true"`):            "without quotes",
	} {
		contains(t, "the refusal", string(g.call(t, post(single, body), http.StatusBadRequest).Body), cause)
	}
	contains(t, "the command's refusal", g.terminal().reading(fromPowerShell(t, hello("q"))).exits(t, 1, "publish").err, "UTF-16")
	contains(t, "an indented file's", g.terminal().reading("{\n  \"body\": 1\n}\n").exits(t, 1, "publish").err, "jq -c")
	g.requireEmpty(t)
}
