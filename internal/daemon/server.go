// Package daemon serves a gate over HTTP on this machine, so that its keys and
// log can belong to another user than the agent. spec/openapi.yaml is the API.
//
// A caller is known only by a token that the owner signed. The daemon does not
// prove itself to callers: that rests on who may write to the socket's folder.
package daemon

import (
	"context"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/serve"
)

const (
	// DefaultRate is the requests a second that each sender may make.
	DefaultRate = 50_000

	lookEvery   = 5 * time.Second
	retainEvery = time.Hour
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
	seen    atomic.Pointer[sighting]
	senders sync.Map // *allowance by name; only the owner can add a name
	faults  faults
}

// A sighting is the gate's governance as it was last found sound.
type sighting struct {
	file         fs.FileInfo // of the sealed policy
	signedPolicy *governance.Verified
	names        *gate.Pseudonyms
	clock        int64
	passes       *passCache
}

// New makes a server, unless its gate cannot decide.
func New(ctx context.Context, c Config) (*Server, error) {
	s := &Server{Config: c, faults: faults{logger: c.Logger, now: c.Now}}
	s.metrics = newMetrics(s.faults.none)
	if _, err := s.look(ctx); err != nil {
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

// look has the gate check its governance and its log, and notes what it found.
func (s *Server) look(ctx context.Context) (*sighting, error) {
	now := new(sighting)
	err := s.Gate.Update(ctx, func(tx *gate.Tx) (err error) {
		state, before := tx.State(), s.seen.Load()
		now.signedPolicy, now.clock = state.Governance, state.Clock
		if now.file, err = os.Stat(s.Home.Path(homedir.PolicyFile)); err != nil {
			return err
		}
		if before != nil && before.signedPolicy == now.signedPolicy {
			now.names, now.passes = before.names, before.passes
		} else if now.names, err = gate.LoadPseudonyms(string(s.Home)); err != nil {
			return err
		} else {
			now.passes = new(passCache)
		}
		if before == nil || before.signedPolicy.Serial != now.signedPolicy.Serial {
			s.Logger.Info("policy in force", "serial", now.signedPolicy.Serial, "log", now.signedPolicy.Log)
		}
		s.metrics.observe(state)
		s.seen.Store(now)
		return nil
	})
	if ctx.Err() == nil {
		s.faults.looked(err)
	}
	if err != nil {
		return nil, err
	}
	return now, nil
}

// current gives the governance in force. Every change of it, a rotation
// included, seals a new policy, so one stat says whether to look again.
func (s *Server) current(ctx context.Context) (*sighting, error) {
	seen := s.seen.Load()
	file, err := os.Stat(s.Home.Path(homedir.PolicyFile))
	if err == nil && os.SameFile(file, seen.file) && file.Size() == seen.file.Size() && file.ModTime().Equal(seen.file.ModTime()) {
		return seen, nil
	}
	return s.look(ctx)
}

// Maintain does what no request asks for, until ctx ends: it notices changes
// to the governance, and erases the payloads that are past their retention.
func (s *Server) Maintain(ctx context.Context) {
	ticks := time.NewTicker(lookEvery)
	defer ticks.Stop()
	for due := time.Now(); ; {
		if _, err := s.look(ctx); err == nil && !time.Now().Before(due) {
			due = time.Now().Add(retainEvery)
			s.retain(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
	}
}

func (s *Server) retain(ctx context.Context) {
	certificates, err := s.Gate.Retain(ctx)
	if len(certificates) > 0 {
		s.Logger.Info("erased payloads past their retention", "certificates", len(certificates))
	}
	if err != nil && ctx.Err() == nil {
		s.metrics.retentionFailures.Inc()
		s.Logger.Error("payloads past their retention could not be erased", "cause", err)
	}
}
