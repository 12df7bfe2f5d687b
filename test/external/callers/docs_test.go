//go:build external

package callers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"spoolgate/test/internal/host"
	"spoolgate/test/rig"
)

// markdown is a page of the docs, or a part of one.
type markdown string

func readPage(t *testing.T, name string) markdown {
	t.Helper()
	text, err := os.ReadFile(root + "docs/" + name)
	rig.Must(t, err)
	return markdown(text)
}

func (m markdown) section(heading string) markdown {
	_, rest, _ := strings.Cut(string(m), "\n## "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n## ")
	return markdown(text)
}

// code joins the blocks that are in a language.
func (m markdown) code(t *testing.T, language string) string {
	t.Helper()
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(m), -1) {
		code.WriteString(block[1])
	}
	if code.Len() == 0 {
		t.Fatalf("there is no %s block", language)
	}
	return code.String()
}

// runCommands runs the sh blocks as one script. Its comments are what it must
// print, line by line, with … for any text.
func (m markdown) runCommands(t *testing.T, g *rig.Gateway, dir string) {
	t.Helper()
	_, port, err := net.SplitHostPort(g.Address())
	rig.Must(t, err)
	script := strings.NewReplacer("localhost:8080", g.Address(), "--port 8080", "--port "+port).Replace(m.code(t, "sh"))
	printed, err := execute(t, dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH")}, "sh", "-ec", script)
	rig.Must(t, err)

	got, want := strings.Split(printed, "\n"), regexp.MustCompile(`(?m)^# (.*)`).FindAllStringSubmatch(script, -1)
	if len(got) != len(want) {
		t.Fatalf("the page shows %d lines of output, and its commands print %d:\n%s", len(want), len(got), printed)
	}
	for i, line := range want {
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(line[1]), "…", ".*") + "$").MatchString(got[i]) {
			t.Errorf("the page shows\n%s\nand the command prints\n%s", line[1], got[i])
		}
	}
}

func TestCommandsInTheDocsPrintWhatIsShown(t *testing.T) {
	for _, name := range []string{"publishing.md", "status.md"} {
		t.Run(name, func(t *testing.T) { readPage(t, name).runCommands(t, newGateway(t), t.TempDir()) })
	}
}

func TestManagementPageWithTheBrokersOwnRabbitmqadmin(t *testing.T) {
	g, dir := newGateway(t), t.TempDir()
	resp, err := rig.NewClient(node.ManagementURL()).Unchecked().Get(t.Context(), "/cli/rabbitmqadmin")
	rig.Must(t, err)
	if !resp.Succeeded() {
		t.Fatalf("the broker does not serve rabbitmqadmin: %s", resp)
	}
	rig.Must(t, os.WriteFile(filepath.Join(dir, "rabbitmqadmin"), resp.Body, 0o700))
	readPage(t, "management-api.md").runCommands(t, g, dir)
	requireBodies(t, delivered(t, g.Client), "hello", "hello again")
}

func TestCeleryRecipeRunsATaskOnARealWorker(t *testing.T) {
	g, dir, recipe := newGateway(t), t.TempDir(), readPage(t, "recipes.md").section("Celery")
	tasks := strings.ReplaceAll(recipe.code(t, "python"), "amqp://localhost", node.URL())
	rig.Must(t, os.WriteFile(filepath.Join(dir, "tasks.py"), []byte(tasks), 0o600))
	log, err := os.Create(filepath.Join(dir, "worker.log"))
	rig.Must(t, err)
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), celery, "--app", "tasks", "worker", "--pool", "solo", "--without-mingle", "--loglevel", "INFO")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	worker, err := host.Start(cmd)
	rig.Must(t, err)
	defer worker.Kill()
	awaitLog := func(pattern string) {
		rig.Must(t, worker.Until(bounded(t), func() error {
			logged, err := os.ReadFile(log.Name())
			if err == nil && !regexp.MustCompile(pattern).Match(logged) {
				err = fmt.Errorf("the worker has not logged %s:\n%s", pattern, logged)
			}
			return err
		}))
	}
	awaitLog(`ready\.`)
	recipe.runCommands(t, g, dir)
	awaitLog(`Task tasks\.add\[.+\] succeeded in .+: 5\n`)
}

// These run no consumer: they check that what arrives is what the framework reads.
func TestRecipesDeliverWhatTheirFrameworksRead(t *testing.T) {
	page := readPage(t, "recipes.md")
	rig.Must(t, broker.DeclareExchange(t.Context(), "Shop.Contracts:OrderCreated", amqp.ExchangeFanout))
	for heading, want := range map[string]struct{ contentType, header, value, body string }{
		"Spring AMQP":       {"application/json", "__TypeId__", "com.example.OrderCreated", `{"order": 17}`},
		"Symfony Messenger": {"application/json", "type", `App\Message\OrderCreated`, `{"order": 17}`},
		"MassTransit":       {contentType: "application/vnd.masstransit+json", body: `"urn:message:Shop.Contracts:OrderCreated"`},
		"Protobuf":          {contentType: "application/x-protobuf", body: "\x08\x96\x01"},
	} {
		t.Run(heading, func(t *testing.T) {
			g, dir, recipe := newGateway(t), t.TempDir(), page.section(heading)
			rig.Must(t, broker.Bind(t.Context(), demo, "Shop.Contracts:OrderCreated", ""))
			rig.Must(t, os.WriteFile(filepath.Join(dir, "order.proto"), []byte(page.code(t, "proto")), 0o600))
			recipe.runCommands(t, g, dir)
			deliveries := delivered(t, g.Client)
			if len(deliveries) != 1 {
				t.Fatalf("%d messages arrived", len(deliveries))
			}
			got := deliveries[0]
			value, _ := got.Headers[want.header].(string)
			if got.ContentType != want.contentType || value != want.value || !strings.Contains(string(got.Body), want.body) {
				t.Errorf("got %s, %v and %q; want %+v", got.ContentType, got.Headers, got.Body, want)
			}
		})
	}
}
