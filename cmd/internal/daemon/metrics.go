package daemon

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chit/chit/gate"
)

// metrics are totals over all senders. No label takes its value from a request.
type metrics struct {
	serve                              http.HandlerFunc
	requests, decisions                *prometheus.CounterVec
	seconds                            *prometheus.HistogramVec
	retentionFailures                  prometheus.Counter
	disarmed, policy, entries, waiting prometheus.Gauge
}

func newMetrics(ready func() bool) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "chit_ready", Help: "1 if the gate can decide."}, func() float64 { return oneIf(ready()) })
	return &metrics{
		serve:     promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP,
		requests:  counter("chit_requests_total", "Requests to the routes that need a token.", "route", "status"),
		decisions: counter("chit_decisions_total", "Decisions made through this daemon.", "decision", "risk"),
		seconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "chit_request_duration_seconds", Help: "Time taken to answer.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 9),
		}, []string{"route"}),
		retentionFailures: counter("chit_retention_failures_total", "Rounds of erasing old payloads that failed.").WithLabelValues(),
		disarmed:          gauge("chit_disarmed", "1 if the gate is disarmed."),
		policy:            gauge("chit_policy_serial", "The number of the policy in force."),
		entries:           gauge("chit_log_entries", "Entries in the log."),
		waiting:           gauge("chit_waiting_calls", "Calls that asked for approval and are not yet used or swept away."),
	}
}

// route gives what counts the requests to one route.
func (m *metrics) route(path string) func(status int, took time.Duration) {
	seconds, answered := m.seconds.WithLabelValues(path), m.requests.WithLabelValues(path, "200")
	return func(status int, took time.Duration) {
		seconds.Observe(took.Seconds())
		if status == http.StatusOK {
			answered.Inc()
		} else {
			m.requests.WithLabelValues(path, strconv.Itoa(status)).Inc()
		}
	}
}

func (m *metrics) decided(a *gate.Answer) {
	m.decisions.WithLabelValues(string(a.Decision), a.Risk.String()).Inc()
}

func (m *metrics) observe(s *gate.Snapshot) {
	m.policy.Set(float64(s.Governance.Serial))
	m.entries.Set(float64(s.Entries))
	m.waiting.Set(float64(s.Waiting))
	m.disarmed.Set(oneIf(s.Disarmed))
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
