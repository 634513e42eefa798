// Package buzzserver serves, with no key, the public HTTP routes that Oracle
// documents for Buzz clients. It prepares texts for wallets to sign, checks
// what they signed, and keeps an audit stream of its own.
//
// It holds no key and refuses a request that seems to carry one. It verifies by
// its own clock and its own list of owners, never by a client's.
package buzzserver

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

// Limits on clients.
const (
	MaxBody          = 1_000_000
	DefaultPerMinute = 120
)

// DeclarationPath is where Motebit's clients look for a transparency declaration.
const DeclarationPath = "/.well-known/motebit-transparency.json"

// Config is what the operator decides.
type Config struct {
	// Log is the file of the server's audit stream. It is made if it is missing.
	Log string
	// Owners are the wallets whose capabilities and grants count. With none, none do.
	Owners []evm.Address
	// Declaration is a signed transparency declaration to publish, or nil. It
	// must verify under DeclarationTrust.
	Declaration      []byte
	DeclarationTrust chit.Options
	// PerMinute is how many requests all clients together may make; DefaultPerMinute if zero.
	PerMinute int
	// Now is the clock; time.Now if nil.
	Now func() time.Time
}

// A Server answers Buzz clients. It authenticates no reader, so serve it on loopback only.
type Server struct {
	handler     http.Handler
	owners      []string
	declaration canon.Value
	now         func() time.Time
	log         *auditLog
}

// New checks the declaration and the log, and takes the log's lock.
func New(config Config) (*Server, error) {
	s := &Server{owners: []string{}, now: config.Now}
	if s.now == nil {
		s.now = time.Now
	}
	if config.PerMinute <= 0 {
		config.PerMinute = DefaultPerMinute
	}
	for _, owner := range config.Owners {
		s.owners = append(s.owners, oracle.Lower(owner))
	}
	var err error
	if config.Declaration != nil {
		s.declaration, err = readDeclaration(config.Declaration, config.DeclarationTrust)
		if err != nil {
			return nil, fmt.Errorf("the declaration cannot be published: %w", err)
		}
	}
	s.log, err = openLog(config.Log, s.owners, s.now)
	if err != nil {
		return nil, fmt.Errorf("the log %s: %w", config.Log, err)
	}
	var routes []serve.Route
	for _, e := range s.endpoints() {
		routes = append(routes, serve.Route{Method: e.Method, Path: e.Path, Handler: e.answer})
	}
	s.handler = withSecretScan(serve.Guard(serve.Limits{MaxBody: MaxBody, PerMinute: config.PerMinute}, serve.Routes(routes...)))
	return s, nil
}

func readDeclaration(text []byte, trust chit.Options) (canon.Value, error) {
	trust.Expect = "transparency-declaration"
	if _, err := chit.Verify(text, trust); err != nil {
		return nil, err
	}
	doc, err := canon.Parse(text)
	if err == nil && (doc.Value().Kind() != '{' || holdsSecret(doc.Value())) {
		err = errors.New("it must be one JSON object, with nothing in it that looks like a secret")
	}
	return doc.Value(), err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close releases the log.
func (s *Server) Close() error { return s.log.close() }

// An object is a reply, or part of one.
type object = map[string]any

// An endpoint is a route and its line in the discovery document.
type endpoint struct {
	Method  string `json:"method"`
	Path    string `json:"path"`
	Purpose string `json:"purpose"`
	handle  func(request canon.Doc) (reply any, err error)
}

func (s *Server) endpoints() []endpoint {
	const get, post = http.MethodGet, http.MethodPost
	return []endpoint{
		{get, "/public/health", "that the server is up", s.health},
		{get, "/public/config", "how custody works here", s.config},
		{post, "/public/connect/request", "bring a grant to its normal form", s.connectRequest},
		{post, "/public/connect/assemble", "the text that a wallet must sign for a grant", s.connectAssemble},
		{post, "/public/grants/active", "the signed, live grants among the caller's records", s.grantsActive},
		{post, "/public/grants/get", "the status of one of those records", s.grantsGet},
		{get, "/public/buzz", "this list", s.discovery},
		{post, "/public/buzz/auth/preimage", "the text that a wallet must sign for a capability", s.authPreimage},
		{post, "/public/buzz/auth/verify", "check a capability", s.authVerify},
		{post, "/public/buzz/audit/append", "add an entry to the public stream", s.auditAppend},
		{post, "/public/buzz/audit/verify", "check that stream", s.auditVerify},
		{post, "/public/buzz/audit/entries", "read that stream", s.auditEntries},
		{get, DeclarationPath, "the operator's signed transparency declaration", s.transparency},
	}
}

// A refusal is an error with more members than a code and a message.
type refusal struct {
	status int
	body   object
}

func (r *refusal) Error() string { return fmt.Sprint(r.body["message"]) }

func badRequest(code, format string, args ...any) error {
	return serve.Errorf(http.StatusBadRequest, code, format, args...)
}

func (e endpoint) answer(w http.ResponseWriter, r *http.Request) {
	var reply any
	request, err := readRequest(r)
	if err == nil {
		reply, err = e.handle(request)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		serve.JSON(w, refused.status, refused.body)
	} else if err != nil {
		serve.Fail(w, err)
	} else {
		serve.JSON(w, http.StatusOK, reply)
	}
}

func readRequest(r *http.Request) (canon.Doc, error) {
	body, err := serve.Body(r)
	if err != nil || len(body) == 0 {
		return canon.Doc{}, err
	}
	// Rounding a number would log, or offer for signing, something other than what was sent.
	doc, err := (&canon.Parser{Numbers: canon.Refuse}).Parse(body)
	switch {
	case err != nil:
		return doc, badRequest("invalid-json", "%.200s", err.Error())
	case doc.Value().Kind() != '{':
		return doc, serve.BadRequest("the body must be a JSON object")
	case holdsSecret(doc.Value()) || holdsBareKey("", doc.Value()):
		return doc, badRequest(leakCode, "the request holds what looks like a key or a secret, and this server accepts none; "+
			"put a 32-byte hash in a member whose name ends in hash, digest or id")
	}
	return doc, nil
}

// verifyAs runs one kind's check at the server's time.
func (s *Server) verifyAs(kind func(*check.Run, canon.Doc), artifact canon.Doc, options check.Options) *check.Result {
	c := &check.Run{Trust: &check.Trust{Options: options, Now: s.now().UnixMilli()}}
	kind(c, artifact)
	c.Conclude()
	return &c.Result
}
