package monitoring

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spoolgate/internal/message"
)

func TestRunbookHasACommandForEveryAlertAndReason(t *testing.T) {
	t.Parallel()
	var titles []string
	for _, code := range message.ReasonCodes {
		titles = append(titles, string(code))
	}
	for _, rule := range Rules(t, root) {
		if rule.Alert != "" {
			titles = append(titles, rule.Alert)
		}
	}

	sections := map[string]string{}
	for _, section := range strings.Split(read(t, "docs/runbook.md"), "\n### ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		sections[title] = text
	}
	for _, title := range titles {
		if !strings.Contains(sections[title], "```sh") {
			t.Errorf("docs/runbook.md needs a section %q with a command", title)
		}
		delete(sections, title)
	}
	for title := range sections {
		t.Errorf("docs/runbook.md has a section %q, which is no alert and no reason", title)
	}
}

// A command is its lower-case words, and then its flags and arguments.
var gatewayCommand = regexp.MustCompile(`(?m)^(gateway(?: [a-z][a-z-]*\b)+)( .*)?$`)

func TestRunbookUsesCommandsAndFlagsThatExist(t *testing.T) {
	t.Parallel()
	uses := map[string][]string{}
	for _, match := range gatewayCommand.FindAllStringSubmatch(strings.ReplaceAll(read(t, "docs/runbook.md"), " | ", "\n"), -1) {
		uses[match[1]] = append(uses[match[1]], strings.Fields(match[2])...)
	}
	if len(uses) == 0 {
		t.Fatal("found no commands")
	}
	for command, args := range uses {
		cmd := exec.CommandContext(t.Context(), binary, slices.Concat(strings.Fields(command)[1:], args, []string{"--help"})...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Usage:\n  "+command+" ") {
			t.Errorf("%s %q: %v\n%s", command, args, err, out)
		}
	}
}

func TestEveryAlertIsSeenToFireInItsUnitTests(t *testing.T) {
	t.Parallel()
	tests := read(t, "deploy/prometheus/alerts_test.yaml")
	for _, rule := range Rules(t, root) {
		if rule.Alert != "" && !strings.Contains(tests, "alertname: "+rule.Alert+"\n        exp_alerts:") {
			t.Errorf("no case in alerts_test.yaml expects %s", rule.Alert)
		}
	}
}
