package monitoring

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"spoolgate/test/rabbit"
	"spoolgate/test/rig"
)

var (
	selector = regexp.MustCompile(`\b((?:gateway|rabbitmq)_\w+)(?:\{([^}]*)\})?`)
	equality = regexp.MustCompile(`\w+="[^"]*"`)
)

func TestEveryMetricThatIsNamedExists(t *testing.T) {
	t.Parallel()
	node, exporter := startExportingBroker(t)
	rig.Must(t, rig.Broker{URL: node.URL()}.DeclareQueue(t.Context(), "orders", nil))
	endpoint := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(endpoint.Close)
	config := filepath.Join(t.TempDir(), "gateway.yaml")
	rig.Must(t, os.WriteFile(config, fmt.Appendf(nil, "subscriptions: [{name: billing, queue: orders, url: %q}]", endpoint.URL), 0o600))
	gateway := rig.New(t, rig.Options{Binary: binary, AMQPURLs: []string{node.URL()}, Args: []string{"--config", config}})
	// A histogram appears with its first value.
	_, err := gateway.Post(t.Context(), "/v1/publish?routing_key=orders&wait=30s", nil)
	rig.Must(t, err)

	queries := DashboardQueries(t, root)
	for _, rule := range Rules(t, root) {
		queries = append(queries, rule.Expr)
	}
	paths := brokerScrapes(t)
	var metrics rig.Metrics
	// RabbitMQ gathers a queue's figures on a timer.
	rig.Eventually(t, 30*time.Second, func() error {
		metrics, err = gateway.Metrics(t.Context())
		rig.Must(t, err)
		for _, path := range paths {
			maps.Copy(metrics, scrape(t, exporter, path))
		}
		return findSeries(metrics, strings.Join(queries, "\n"))
	})

	manual := read(t, "docs/monitoring.md")
	for name := range metrics {
		if strings.HasPrefix(name, "gateway_") && !strings.Contains(manual, "| `"+name+"` |") {
			t.Errorf("the table in docs/monitoring.md lacks %s", name)
		}
	}
}

// findSeries looks for each metric in some PromQL, with the label values that it asks for.
func findSeries(metrics rig.Metrics, queries string) error {
	var missing []error
	for _, match := range selector.FindAllStringSubmatch(queries, -1) {
		wanted := equality.FindAllString(match[2], -1)
		if !slices.ContainsFunc(metrics[strings.TrimSuffix(match[1], "_bucket")].GetMetric(), func(series *dto.Metric) bool {
			return hasLabels(series, wanted)
		}) {
			missing = append(missing, fmt.Errorf("nothing matches %s", match[0]))
		}
	}
	return errors.Join(missing...)
}

func hasLabels(series *dto.Metric, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool {
		return !slices.ContainsFunc(series.GetLabel(), func(pair *dto.LabelPair) bool {
			return fmt.Sprintf("%s=%q", pair.GetName(), pair.GetValue()) == label
		})
	})
}

func startExportingBroker(t *testing.T) (*rabbit.Node, *rig.Client) {
	t.Helper()
	address, err := rig.FreeAddress(t.Context())
	rig.Must(t, err)
	host, port, err := net.SplitHostPort(address)
	rig.Must(t, err)
	node, err := rabbit.Start(t.Context(), rabbit.Options{Config: []string{
		"prometheus.tcp.ip = " + host, "prometheus.tcp.port = " + port, "collect_statistics_interval = 200",
	}})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, node.Close()) })
	_, err = node.Tool(t.Context(), "rabbitmq-plugins", "enable", "rabbitmq_prometheus")
	rig.Must(t, err)
	return node, rig.NewClient("http://" + address).Unchecked()
}

// brokerScrapes returns the paths that the example configuration asks RabbitMQ for.
func brokerScrapes(t *testing.T) (paths []string) {
	t.Helper()
	type job struct {
		Name   string `yaml:"job_name"`
		Path   string `yaml:"metrics_path"`
		Params url.Values
	}
	config := Decode[struct {
		Jobs []job `yaml:"scrape_configs"`
	}](t, filepath.Join(root, "deploy/prometheus/prometheus.yaml"))
	for _, j := range config.Jobs {
		if strings.HasPrefix(j.Name, "rabbitmq") {
			paths = append(paths, cmp.Or(j.Path, "/metrics")+"?"+j.Params.Encode())
		}
	}
	return paths
}

func scrape(t *testing.T, exporter *rig.Client, path string) rig.Metrics {
	t.Helper()
	resp, err := exporter.Get(t.Context(), path)
	rig.Must(t, err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	metrics, err := parser.TextToMetricFamilies(bytes.NewReader(resp.Body))
	rig.Must(t, err)
	return metrics
}
