// Package console is the approvers' web page: they sign in with a passkey, see what waits, and answer it.
//
// The page is three fixed files and a JSON API. It builds every element itself and gives it only text, so
// nothing that a model wrote can become markup. A session is a bearer token, which unlike a cookie is kept
// from other ports and needs no defence against other sites' forms. A session only reads and disarms:
// each answer takes an assertion of its own, which the gate judges as a replay will.
package console

import (
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

//go:embed page
var page embed.FS

const (
	maxBody = 32 << 10

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

// Config is what a console serves.
type Config struct {
	Gate   *gate.Gate
	Home   homedir.Dir
	Origin string // as browsers reach it
	Logger *slog.Logger
	Now    func() time.Time
}

// A Server is one console.
type Server struct {
	Config
	challengeKey []byte

	mu        sync.Mutex
	snapshot  *gate.Snapshot
	sessions  map[digest]*session
	spent     map[string]time.Time // the challenges that have signed someone in, until they expire
	strangers map[netip.Prefix]*allowance

	enrolling sync.Mutex // makes an invitation one use
	overviews overviewCache
}

// New makes a console.
func New(c Config) *Server {
	return &Server{
		Config: c, challengeKey: randomBytes(32),
		sessions: map[digest]*session{}, spent: map[string]time.Time{}, strangers: map[netip.Prefix]*allowance{},
	}
}

// Handler serves the page and its API.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/{$}", "/calls/{id}", "/invite"} {
		mux.Handle("GET "+path, file("page/index.html", "text/html"))
	}
	mux.Handle("GET /console.js", file("page/console.js", "text/javascript"))
	mux.Handle("GET /console.css", file("page/console.css", "text/css"))

	mux.Handle("POST /api/invitation", s.forAnyone(s.showInvitation))
	mux.Handle("POST /api/enrol", s.forAnyone(s.enrol))
	mux.Handle("POST /api/challenge", s.forAnyone(s.challenge))
	mux.Handle("POST /api/sign-in", s.forAnyone(s.signIn))

	mux.Handle("POST /api/sign-out", s.forApprover(s.signOut))
	mux.Handle("POST /api/overview", s.forApprover(s.overview))
	mux.Handle("POST /api/calls/{id}", s.forApprover(s.showCall))
	mux.Handle("POST /api/calls/{id}/draft", s.forApprover(s.draft))
	mux.Handle("POST /api/calls/{id}/answer", s.forApprover(s.answer))
	mux.Handle("POST /api/disarm", s.forApprover(s.disarm))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		mux.ServeHTTP(w, r)
	})
}

func file(name, contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		http.ServeFileFS(w, r, page, name)
	}
}

// forAnyone serves a route that needs no session, within its address's allowance.
func (s *Server) forAnyone(route func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.allowanceOf(r).requests.AllowN(s.Now(), 1) {
			tooFast(w)
			return
		}
		s.reply(w, r, "", route)
	}
}

// forApprover serves a route to someone who is signed in, and whom the sealed policy still lists.
func (s *Server) forApprover(route func(*http.Request, *session) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who, err := s.findSession(r)
		switch {
		case err != nil:
			s.forAnyone(func(*http.Request) (any, error) { return nil, err })(w, r)
		case !who.allowance.AllowN(s.Now(), 1):
			tooFast(w)
		default:
			s.reply(w, r, who.name, func(r *http.Request) (any, error) { return route(r, who) })
		}
	}
}

// tooFast logs nothing, or a flood would fill the operator's log.
func tooFast(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "60")
	serve.Fail(w, serve.Errorf(http.StatusTooManyRequests, "rate-limited", "too many attempts; wait a minute and try again"))
}

func (s *Server) reply(w http.ResponseWriter, r *http.Request, approver string, route func(*http.Request) (any, error)) {
	var result any
	var err error
	if origin := r.Header.Get("Origin"); origin == s.Origin {
		result, err = route(r)
	} else {
		err = refuse("wrong-origin", "this console works only at %s, not at %.80q", s.Origin, origin)
	}
	if err == nil {
		serve.JSON(w, http.StatusOK, result)
		return
	}
	if approver == "" && !s.allowanceOf(r).refusals.AllowN(s.Now(), 1) {
		tooFast(w)
		return
	}
	refusal, expected := errors.AsType[*serve.Error](err)
	if !expected {
		s.Logger.Error("console failed", "error", err)
		refusal = serve.Errorf(http.StatusServiceUnavailable, "unavailable", "the gate cannot answer now; the daemon's output says why")
	} else if refusal.Status == http.StatusForbidden {
		s.Logger.Warn("console refused", "code", refusal.Code, "why", refusal.Message, "approver", approver, "from", r.RemoteAddr)
	}
	serve.Fail(w, refusal)
}

// refuse makes an error that the approver is told and the operator's log records.
func refuse(code, format string, args ...any) error {
	return serve.Errorf(http.StatusForbidden, code, format, args...)
}

func readJSON(r *http.Request, into any) error {
	body, err := serve.Body(r)
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into, json.RejectUnknownMembers(true)) != nil {
		return serve.BadRequest("the request is not as the console's page writes it; reload the page")
	}
	return nil
}

// done is the reply of a route that has nothing to say.
type done struct{}
