// Package telemetry sets OpenTelemetry up: metrics for Prometheus always, and
// OTLP export where the standard OTEL_* variables ask for it.
package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/otel"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.37.0"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

const name = "spoolgate"

// latencyBuckets reach from a fast disk's fsync to a stuck queue, in seconds.
var latencyBuckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60}

// Telemetry is where the gateway reports.
type Telemetry struct {
	Meter  metric.Meter
	Tracer trace.Tracer
	// Metrics serves the Prometheus format.
	Metrics http.Handler

	shutdowns []func(context.Context) error
}

// New starts the exporters. The caller must call Shutdown.
func New(ctx context.Context, version string, logger *slog.Logger) (*Telemetry, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("telemetry export failed", "error", err) }))
	service, err := resource.New(ctx,
		resource.WithAttributes(semconv.ServiceName(name), semconv.ServiceVersion(version)), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	t := &Telemetry{Tracer: noop.Tracer{}}
	if err := t.startMetrics(ctx, service); err != nil {
		return nil, err
	}
	if exports("TRACES") {
		exporter, err := autoexport.NewSpanExporter(ctx)
		if err != nil {
			return nil, errors.Join(err, t.Shutdown(ctx))
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithResource(service), sdktrace.WithBatcher(exporter))
		t.Tracer, t.shutdowns = provider.Tracer(name), append(t.shutdowns, provider.Shutdown)
	}
	return t, nil
}

func (t *Telemetry) startMetrics(ctx context.Context, service *resource.Resource) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return err
	}
	options := []sdkmetric.Option{
		sdkmetric.WithResource(service),
		sdkmetric.WithReader(scraped),
		sdkmetric.WithView(sdkmetric.NewView(
			sdkmetric.Instrument{Kind: sdkmetric.InstrumentKindHistogram},
			sdkmetric.Stream{Aggregation: sdkmetric.AggregationExplicitBucketHistogram{Boundaries: latencyBuckets}})),
	}
	if exports("METRICS") {
		pushed, err := autoexport.NewMetricReader(ctx)
		if err != nil {
			return err
		}
		options = append(options, sdkmetric.WithReader(pushed))
	}
	provider := sdkmetric.NewMeterProvider(options...)
	t.Meter, t.shutdowns = provider.Meter(name), append(t.shutdowns, provider.Shutdown)
	t.Metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return nil
}

// exports reports whether the environment asks for a signal. The SDK's own
// default would send to a collector on localhost that most users do not run.
func exports(signal string) bool {
	exporter := os.Getenv("OTEL_" + signal + "_EXPORTER")
	asked := exporter + os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT") + os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
	return asked != "" && exporter != "none" && !strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true")
}

// Shutdown sends what has not been exported.
func (t *Telemetry) Shutdown(ctx context.Context) (err error) {
	for _, shutdown := range slices.Backward(t.shutdowns) {
		err = errors.Join(err, shutdown(ctx))
	}
	return err
}
