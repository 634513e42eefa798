// Package daemon serves a gate over HTTP, so that its keys and log can belong to
// another user or machine than the agent's. spec/openapi.yaml is the API.
//
// A caller is known only by a token that the owner signed. The daemon proves itself
// to those that ask, with the key that the owner appointed.
package daemon

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/homedir"
)

const (
	// DefaultRate is the requests a second that each sender may make.
	DefaultRate = 50_000

	refreshEvery = 5 * time.Second
)

// Config is what a Server needs.
type Config struct {
	Gate   *gate.Gate
	Home   homedir.Dir // the Gate's
	Rate   int         // requests a second, for each sender
	Logger *slog.Logger
	Now    func() time.Time
}

// A Server answers for one gate.
type Server struct {
	Config
	metrics *metrics
	senders sync.Map            // *share by name; only the owner can add a name
	bytes   *semaphore.Weighted // of all senders' bodies
	faults  faults

	storing sync.Mutex // held while latest is replaced
	latest  atomic.Pointer[snapshot]
}

// A snapshot is the gate as it last passed its checks, with the tokens that were verified under its policy.
type snapshot struct {
	*gate.Snapshot
	passes *passCache
}

// New makes a server, unless its gate cannot decide.
func New(ctx context.Context, c Config) (*Server, error) {
	s := &Server{Config: c, faults: faults{logger: c.Logger, now: c.Now}}
	s.metrics, s.bytes = newMetrics(), semaphore.NewWeighted(allBytes)
	if _, err := s.refresh(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Handler serves every route.
func (s *Server) Handler() http.Handler {
	return serve.Guard(serve.Limits{MaxBody: daemonapi.MaxBody}, serve.Routes(s.routes()...))
}

// Monitor serves only health and metrics, which need no token.
func (s *Server) Monitor() http.Handler {
	return serve.Guard(serve.Limits{}, serve.Routes(s.openRoutes()...))
}

// refresh has the gate check its governance and its log, and notes what it found.
func (s *Server) refresh(ctx context.Context) (*snapshot, error) {
	taken, err := s.Gate.Snapshot(ctx)
	if ctx.Err() == nil {
		s.faults.checked(err)
	}
	if err != nil {
		return nil, err
	}
	s.storing.Lock()
	defer s.storing.Unlock()
	before := s.latest.Load()
	latest := &snapshot{Snapshot: taken, passes: new(passCache)}
	if before != nil && before.Governance == taken.Governance {
		latest.passes = before.passes
		if before.Entries > taken.Entries { // a later refresh got here first
			return latest, nil
		}
	}
	if before == nil || before.Governance.Serial != taken.Governance.Serial {
		s.Logger.Info("policy in force", "serial", taken.Governance.Serial, "log", taken.Governance.Log)
	}
	s.latest.Store(latest)
	return latest, nil
}

// current gives the governance in force, without taking the home's lock unless it has changed.
func (s *Server) current(ctx context.Context) (*snapshot, error) {
	if latest := s.latest.Load(); !latest.Stale() {
		return latest, nil
	}
	return s.refresh(ctx)
}

// Maintain does what no request asks for, until ctx ends: it notices changes
// to the governance, and erases the payloads that are past their retention.
func (s *Server) Maintain(ctx context.Context) {
	s.Gate.KeepRetention(ctx, false, func(certificates [][]byte, err error) {
		if len(certificates) > 0 {
			s.Logger.Info("erased payloads past their retention", "certificates", len(certificates))
		}
		if err != nil && ctx.Err() == nil {
			s.metrics.increment(&s.metrics.retentionFailures)
			s.Logger.Error("payloads past their retention could not be erased", "cause", err)
		}
	})
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	for {
		_, _ = s.refresh(ctx) // which logs its own faults
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
