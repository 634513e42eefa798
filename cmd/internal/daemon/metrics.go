package daemon

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
)

// metrics are totals over all senders, in Prometheus's text format. No label takes its value from a request.
type metrics struct {
	started time.Time

	mu                                sync.Mutex
	requests, decisions               map[[2]string]int64 // by their two labels
	seconds                           map[string]*histogram
	retentionFailures, notifyFailures int64
}

// bucketBounds are in seconds.
var bucketBounds = [...]float64{0.00025, 0.001, 0.004, 0.016, 0.064, 0.256, 1.024, 4.096, 16.384}

type histogram struct {
	atMost [len(bucketBounds)]int64
	count  int64
	sum    float64
}

func newMetrics() *metrics {
	return &metrics{
		started: time.Now(), requests: map[[2]string]int64{}, decisions: map[[2]string]int64{}, seconds: map[string]*histogram{},
	}
}

// addRoute starts a route's series at zero.
func (m *metrics) addRoute(path string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seconds[path] == nil {
		m.seconds[path], m.requests[[2]string{path, "200"}] = new(histogram), 0
	}
}

func (m *metrics) answered(path string, status int, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests[[2]string{path, strconv.Itoa(status)}]++
	h := m.seconds[path]
	h.count++
	h.sum += took.Seconds()
	for i, bound := range bucketBounds {
		if took.Seconds() <= bound {
			h.atMost[i]++
		}
	}
}

func (m *metrics) decided(a *gate.Answer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.decisions[[2]string{string(a.Decision), a.Risk.String()}]++
}

func (m *metrics) increment(counter *int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*counter++
}

// A page is metrics as text.
type page struct{ bytes.Buffer }

// family starts a metric. As the format's conventions have it, the name says which kind it is.
func (p *page) family(name, help string) {
	kind := "gauge"
	switch {
	case strings.HasSuffix(name, "_total"):
		kind = "counter"
	case strings.HasSuffix(name, "_duration_seconds"):
		kind = "histogram"
	}
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (p *page) single(name, help string, value float64) {
	p.family(name, help)
	fmt.Fprintf(p, "%s %s\n", name, strconv.FormatFloat(value, 'f', -1, 64))
}

func (p *page) counters(name, help, first, second string, counts map[[2]string]int64) {
	p.family(name, help)
	for _, labels := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		fmt.Fprintf(p, "%s{%s=%q,%s=%q} %d\n", name, first, labels[0], second, labels[1], counts[labels])
	}
}

func (m *metrics) write(p *page) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.counters("chit_decisions_total", "Decisions made through this daemon.", "decision", "risk", m.decisions)
	p.counters("chit_requests_total", "Requests to the routes that need a token.", "route", "status", m.requests)
	p.single("chit_retention_failures_total", "Rounds of erasing old payloads that failed.", float64(m.retentionFailures))
	p.single("chit_notify_failures_total", "Notices that the webhook never took.", float64(m.notifyFailures))
	const name = "chit_request_duration_seconds"
	p.family(name, "Time taken to answer.")
	for _, route := range slices.Sorted(maps.Keys(m.seconds)) {
		h := m.seconds[route]
		for i, bound := range bucketBounds {
			fmt.Fprintf(p, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, route, bound, h.atMost[i])
		}
		fmt.Fprintf(p, "%s_bucket{route=%q,le=\"+Inf\"} %d\n", name, route, h.count)
		fmt.Fprintf(p, "%s_sum{route=%q} %g\n%[1]s_count{route=%[2]q} %[4]d\n", name, route, h.sum, h.count)
	}
}

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if isRemote(r) {
		serve.Fail(w, serve.Errorf(http.StatusNotFound, "not-found", "metrics are not served to other machines; use --monitor"))
		return
	}
	p, latest := new(page), s.latest.Load()
	p.single("chit_ready", "1 if the gate can decide.", oneIf(s.faults.none()))
	p.single("chit_disarmed", "1 if the gate is disarmed.", oneIf(latest.Disarmed))
	p.single("chit_policy_serial", "The number of the policy in force.", float64(latest.Governance.Serial))
	p.single("chit_log_entries", "Entries in the log.", float64(latest.Entries))
	p.single("chit_waiting_calls", "Calls that asked for approval and are not yet used or swept away.", float64(latest.Waiting))
	s.metrics.write(p)
	p.single("process_start_time_seconds", "When the daemon started, in Unix seconds.", float64(s.metrics.started.Unix()))
	p.process()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = p.WriteTo(w) // the client has gone, and there is nobody to tell
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
