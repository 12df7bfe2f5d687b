package config

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func loadFile(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "gateway.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	source := NewSource(pflag.NewFlagSet("", pflag.ContinueOnError), nil)
	source.file = path
	return source.Load()
}

const sample = `amqp:
  urls: [amqp://a, amqp://b]
spool.max_bytes: 1GiB
cluster:
  peers: {a: "http://a"}
callers:
  - name: orders
    key_sha256: abc
    publish: [{exchange: orders}]
    max_spool_bytes: 1MiB
`

func TestFileAsWindowsSavesIt(t *testing.T) {
	clean, err := loadFile(t, sample)
	if err != nil || len(clean.AMQP.URLs) != 2 || clean.Spool.MaxBytes != 1<<30 || clean.Access().Grants[0].Publish[0].RoutingKey != "#" {
		t.Fatalf("read as %+v (%v)", clean, err)
	}
	if saved, err := loadFile(t, "\xef\xbb\xbf"+strings.ReplaceAll(sample, "\n", "\r\n\r\n")); err != nil || !reflect.DeepEqual(saved, clean) {
		t.Errorf("read as %+v (%v)", saved, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"spool:\n  max_byte: 1GiB":                  "line 2: spool.max_byte is not a setting; did you mean spool.max_bytes?",
		"spool: {max_bytes: '1,5GiB'}":              "spool.max_bytes must be a size",
		"metrics: {listen: 9090}":                   "metrics.listen must be HOST:PORT",
		"spool:\n\tdir: a":                          "not tabs",
		"spool:\ndir: a":                            "did you mean spool.dir, indented",
		`spool: {dir: "\/a"}`:                       "a slash as /",
		"callers:\n  name: a":                       "callers: line 2: the value must be a list",
		"callers: [{rate: secret}]":                 "the value must be a number",
		"callers: [secret]":                         "the value must be a mapping",
		"listen: a:1\nlisten: b:1":                  "line 2: listen is given twice",
		"retry: 5":                                  "retry must be a mapping",
		"callers:\n  - name: a\n    admn: true":     "line 3: callers[0].admn is not a setting; did you mean admin?",
		"callers: [{publish: [{routingkey: a}]}]":   "callers[0].publish[0].routingkey is not a setting; did you mean routing_key?",
		"amqp: {urls: {'amqp://u:secret@host': 1}}": "amqp.urls must be a list",
	} {
		if _, err := loadFile(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAMisspeltVariableIsNamed(t *testing.T) {
	load := func(environment ...string) error {
		_, err := NewSource(pflag.NewFlagSet("", pflag.ContinueOnError), environment).Load()
		return err
	}
	if err := load("GATEWAY_AMQP_URL=amqp://u:secret@a"); fmt.Sprint(err) != "GATEWAY_AMQP_URL is not a setting; did you mean GATEWAY_AMQP_URLS?" {
		t.Errorf("a near miss gave %v", err)
	}
	if err := load("GATEWAY_URL=a", "GATEWAY_KEY_FILE=a", "GATEWAY_CA_FILE=a", "GATEWAY_PORT=tcp://a:1", "GATEWAY_INTERFACE=CGI/1.1"); err != nil {
		t.Errorf("other programs' variables gave %v", err)
	}
	for _, s := range new(Config).Settings() {
		if err := load(s.Variable() + "=1"); strings.Contains(fmt.Sprint(err), "did you mean") {
			t.Errorf("%s gave %v", s.Variable(), err)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(sample)
	f.Add("callers: &a [{<<: *a}]\nspool: &s {dir: *s}")
	f.Add("callers: [&c {<<: *c}]")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := loadFile(t, text); err == nil && (c.Spool.MaxBytes <= 0 || c.Retry.MaxAttempts <= 0 || c.NeedsRestartFor(c) != nil) {
			t.Errorf("read as %+v", c)
		}
	})
}

var update = flag.Bool("update", false, "rewrite the table in docs/settings.md")

func TestSettingsPageIsInStep(t *testing.T) {
	const path, header = "../../docs/settings.md", "| Setting | Default | Reloads | Meaning |\n|---|---|---|---|\n"
	var table strings.Builder
	for _, s := range new(Config).Settings() {
		defaultText, reloads := "none", ""
		if s.Default != "" {
			defaultText = "`" + s.Default + "`"
		}
		if s.Reloadable() {
			reloads = "yes"
		}
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", s.Key, defaultText, reloads, s.Usage)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), header)
	rows, after, _ := strings.Cut(rest, "\n\n")
	if *update {
		err = os.WriteFile(path, []byte(before+header+table.String()+"\n"+after), 0o600)
	} else if rows+"\n" != table.String() {
		t.Error("docs/settings.md differs from the code; run: go test ./internal/config -update")
	}
	if err != nil {
		t.Fatal(err)
	}
	for name := range new(Config).sections() {
		if !strings.Contains(after, "`"+name+"`") {
			t.Errorf("docs/settings.md does not mention the section %s", name)
		}
	}
}
