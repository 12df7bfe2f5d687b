//go:build external

// Package alerts puts the alert rules and the dashboard's queries through promtool.
package alerts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"spoolgate/test/monitoring"
	"spoolgate/test/rig"
)

const root = "../../.."

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Fatal("promtool is not on PATH: install Prometheus, or run .ci/install.d/console.sh")
	}
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir = filepath.Join(root, "deploy/prometheus")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

func TestConfigurationAndRulesAreValid(t *testing.T) {
	t.Parallel()
	promtool(t, "check", "config", "prometheus.yaml")
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "test", "rules", "alerts_test.yaml")
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	type rule struct{ Record, Expr string }
	type group struct {
		Name  string
		Rules []rule
	}
	var file struct{ Groups []group }
	for _, query := range monitoring.DashboardQueries(t, root) {
		query = strings.ReplaceAll(query, "$__rate_interval", "1m")
		name := "query" + strconv.Itoa(len(file.Groups))
		file.Groups = append(file.Groups, group{name, []rule{{name, query}}})
	}
	data, err := yaml.Marshal(file)
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	rig.Must(t, os.WriteFile(path, data, 0o600))
	promtool(t, "check", "rules", path)
}
