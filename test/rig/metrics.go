package rig

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape, by metric name.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes /metrics.
func (c *Client) Metrics(ctx context.Context) (Metrics, error) {
	resp, err := c.Get(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	if !resp.Succeeded() {
		return nil, fmt.Errorf("scrape: %s", resp)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(resp.Body))
}

// Sum adds up the series of a metric that have all the given labels, each written
// "name=value". A histogram counts its observations; an absent series counts 0.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name].GetMetric() {
		if hasLabels(series, labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

func hasLabels(series *dto.Metric, labels []string) bool {
	for _, label := range labels {
		if !slices.ContainsFunc(series.GetLabel(), func(pair *dto.LabelPair) bool {
			return pair.GetName()+"="+pair.GetValue() == label
		}) {
			return false
		}
	}
	return true
}

// AwaitMetric waits until [Metrics.Sum] of name and labels equals want.
func (c *Client) AwaitMetric(ctx context.Context, want float64, name string, labels ...string) error {
	return Until(ctx, func() error {
		metrics, err := c.Metrics(ctx)
		if err != nil {
			return err
		}
		if _, ok := metrics[name]; !ok {
			return fmt.Errorf("there is no metric %s", name)
		}
		if got := metrics.Sum(name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// AwaitDrained waits until no message is pending.
func (c *Client) AwaitDrained(ctx context.Context) error {
	return c.AwaitMetric(ctx, 0, "gateway_messages_pending")
}
