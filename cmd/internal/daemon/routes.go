package daemon

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/gate/remote"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/daemonapi"
)

func (s *Server) routes() []serve.Route {
	return append([]serve.Route{
		s.route(http.MethodPost, daemonapi.PathDecide, s.decide),
		s.route(http.MethodPost, daemonapi.PathBatch, s.batch),
		s.route(http.MethodPost, daemonapi.PathRecord, s.record),
		s.route(http.MethodPost, daemonapi.PathScreen, s.screen),
		s.route(http.MethodGet, daemonapi.PathWaiting, s.waiting),
		s.route(http.MethodGet, daemonapi.PathStands, s.stands),
		s.route(http.MethodPost, daemonapi.PathDisarm, s.disarm),
		s.route(http.MethodGet, daemonapi.PathSelf, s.self),
		{Method: http.MethodGet, Path: daemonapi.PathProof, Handler: s.proof},
	}, s.openRoutes()...)
}

func (s *Server) openRoutes() []serve.Route {
	return []serve.Route{
		{Method: http.MethodGet, Path: daemonapi.PathHealth, Handler: s.health},
		{Method: http.MethodGet, Path: daemonapi.PathMetrics, Handler: s.serveMetrics},
	}
}

func (s *Server) route(method, path string, do action) serve.Route {
	s.metrics.addRoute(path)
	return serve.Route{Method: method, Path: path, Handler: func(w http.ResponseWriter, r *http.Request) {
		start, status := time.Now(), http.StatusOK
		reply, err := s.perform(w, r, do)
		if err != nil {
			refusal := s.refusal(r.Context(), err)
			reply, status = refusal, refusal.Status
			switch status {
			case http.StatusUnauthorized:
				w.Header().Set("WWW-Authenticate", "Bearer")
			case http.StatusTooManyRequests:
				w.Header().Set("Retry-After", "1")
			}
		}
		s.metrics.answered(path, status, time.Since(start))
		serve.JSON(w, status, reply)
	}}
}

// refusal is what a client may know of an error. The cause of the gate's own
// failure is for the operator.
func (s *Server) refusal(ctx context.Context, err error) *serve.Error {
	if refusal, ok := errors.AsType[*serve.Error](err); ok {
		return refusal
	}
	if bad, ok := errors.AsType[*gate.RequestError](err); ok {
		return serve.Errorf(http.StatusBadRequest, daemonapi.CodeBadRequest, "%s", bad.Message)
	}
	if ctx.Err() == nil && !s.faults.known(err) {
		if _, checkErr := s.refresh(ctx); checkErr == nil {
			s.faults.failed(err)
		}
	}
	return unavailable()
}

func unavailable() *serve.Error {
	return serve.Errorf(http.StatusServiceUnavailable, "unavailable",
		"the gate cannot decide, so nothing is allowed; the daemon's own output names the cause")
}

func malformed(err error) error {
	return serve.Errorf(http.StatusBadRequest, daemonapi.CodeBadRequest, "%.300s", redact.Text(err.Error(), redact.All))
}

// decode is as strict as `chit gate`, which leaves the strings in arguments to the gate.
func decode(text []byte, into any) error {
	if err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return malformed(err)
	}
	return nil
}

func (s *Server) record(c *caller, r *http.Request) (any, error) {
	var o gate.Outcome
	if err := decode(c.body, &o); err != nil {
		return nil, err
	}
	if o.Index <= 0 {
		release, err := take(r.Context(), c.searches, 1)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	o.Sender = c.Sender
	signed, err := s.Gate.Record(r.Context(), o)
	return jsontext.Value(signed), err
}

func (s *Server) screen(c *caller, r *http.Request) (any, error) {
	var asked daemonapi.Screening[request]
	if err := decode(c.body, &asked); err != nil {
		return nil, err
	}
	if asked.Result == nil {
		return nil, malformed(errors.New("it needs a request and a result"))
	}
	screened, err := s.Gate.Screen(r.Context(), c.admit(&asked.Request, c.Governance, c.remote), asked.Result)
	return jsontext.Value(screened), err
}

// waitingCalls spares the gate a search when one call is asked for, as each waiting caller does several times a second.
func (s *Server) waitingCalls(ctx context.Context, c *caller, only []string) ([]*gate.PendingCall, error) {
	if len(only) == 1 {
		call, err := s.Gate.FindWaiting(ctx, c.Sender, only[0])
		if call == nil {
			return nil, err
		}
		return []*gate.PendingCall{call}, nil
	}
	release, err := take(ctx, c.searches, 1)
	if err != nil {
		return nil, err
	}
	defer release()
	return s.Gate.WaitingCalls(ctx, c.Sender)
}

func (s *Server) waiting(c *caller, r *http.Request) (any, error) {
	only := r.URL.Query()["approval"]
	waiting, err := s.waitingCalls(r.Context(), c, only)
	if err != nil {
		return nil, err
	}
	var calls []waitingCall
	for _, w := range waiting {
		if only == nil || slices.Contains(only, w.Approval) {
			calls = append(calls, waitingCall{Approval: w.Approval, Index: w.Index, Tool: w.Tool, Risk: w.Risk, ExpiresAt: w.ExpiresAt})
		}
	}
	return calls, nil
}

func (s *Server) disarm(_ *caller, r *http.Request) (any, error) {
	index, err := s.Gate.Disarm(r.Context())
	if err == nil {
		s.Logger.Warn("a sender disarmed the gate", "entry", index)
	}
	return daemonapi.Entry{Index: index}, err
}

func (s *Server) self(c *caller, r *http.Request) (any, error) {
	if !s.ready(r.Context()) {
		return nil, unavailable()
	}
	self := &remote.Self{
		Sender: c.Sender, Dir: c.Dir, HostPrompt: c.HostPrompt, ExpiresAt: c.ExpiresAt,
		Role: c.role(), Log: c.Governance.Log, Policy: c.Governance.Serial, UID: -1, Remote: c.remote,
	}
	if !c.remote {
		self.UID = os.Geteuid()
		self.Home = string(s.Home)
		self.Tilde = tilde(c.Governance)
		self.DirClosed = c.Dir != "" && !canRead(c.Dir)
	}
	return self, nil
}

// canRead opens the folder's own entry, which takes leave both to enter it and to list it.
func canRead(dir string) bool {
	folder, err := os.Open(dir + string(os.PathSeparator) + ".")
	return err == nil && folder.Close() == nil
}

// tilde gives the folder that ~ stands for, if a rule uses it.
func tilde(c *governance.Verified) string {
	read, write := c.DeniedFiles()
	items := slices.Concat(read, write, c.AllowedFiles(false), c.AllowedFiles(true))
	for _, rule := range c.Tools {
		if rule.Paths != nil {
			items = slices.Concat(items, rule.Paths.Allow, rule.Paths.Deny)
		}
	}
	if !slices.ContainsFunc(items, inUserFolder) {
		return ""
	}
	folder, _ := os.UserHomeDir()
	return cmp.Or(folder, "~")
}

func (s *Server) ready(ctx context.Context) bool {
	_, err := s.refresh(ctx)
	return err == nil && s.faults.none()
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if !s.ready(r.Context()) {
		serve.Fail(w, unavailable())
		return
	}
	serve.JSON(w, http.StatusOK, health{"ok"})
}
