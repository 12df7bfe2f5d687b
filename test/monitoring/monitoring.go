// Package monitoring reads the alert rules and the dashboard, and tests them
// against the product and its manual.
package monitoring

import (
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"spoolgate/test/rig"
)

// Rule is an alerting or a recording rule.
type Rule struct{ Alert, Record, Expr string }

// Rules returns the Prometheus rules of the repository at root.
func Rules(t *testing.T, root string) (rules []Rule) {
	t.Helper()
	file := Decode[struct{ Groups []struct{ Rules []Rule } }](t, filepath.Join(root, "deploy/prometheus/alerts.yaml"))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("found no rules")
	}
	return rules
}

// DashboardQueries returns the PromQL of the dashboard's panels, with Grafana's variables still in it.
func DashboardQueries(t *testing.T, root string) (queries []string) {
	t.Helper()
	type panel struct{ Targets []struct{ Expr string } }
	for _, p := range Decode[struct{ Panels []panel }](t, filepath.Join(root, "deploy/grafana/spoolgate.json")).Panels {
		for _, target := range p.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("found no queries")
	}
	return queries
}

// Decode reads a YAML or JSON file.
func Decode[T any](t *testing.T, path string) (value T) {
	t.Helper()
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	rig.Must(t, yaml.Unmarshal(data, &value))
	return value
}
