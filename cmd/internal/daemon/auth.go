package daemon

import (
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/reasons"
)

const (
	maxCachedPasses = 4096
	// maxLarge is how many of a sender's large bodies are read at a time, to bound memory.
	maxLarge = 2
)

// A caller is the sender of one HTTP request.
type caller struct {
	*Pass
	*snapshot
	*senderLimits
	remote bool
}

// isRemote reports whether a request came to the listener for other machines. One from
// a loopback address counts too, since it may have come through a tunnel.
func isRemote(r *http.Request) bool { return r.TLS != nil }

// senderLimits are shared by all the tokens of one sender.
type senderLimits struct {
	requests *rate.Limiter
	large    chan struct{}
}

func (c *caller) role() policy.Role { return c.Governance.Role(c.Pseudonyms.Sender(c.Sender)) }

// A passCache holds the tokens that were verified under one signed policy. They are
// kept by hash, so that the time of a look-up says nothing of their text.
type passCache struct {
	mu     sync.Mutex
	passes map[[sha256.Size]byte]*Pass
}

func (c *passCache) verify(token string, gov *governance.Verified, now time.Time) (*Pass, error) {
	key := sha256.Sum256([]byte(token))
	c.mu.Lock()
	pass := c.passes[key]
	c.mu.Unlock()
	if pass != nil && now.UnixMilli() < pass.ExpiresAt {
		return pass, nil
	}
	pass, err := verifyPass(token, gov, now)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.passes == nil || len(c.passes) >= maxCachedPasses {
		c.passes = map[[sha256.Size]byte]*Pass{}
	}
	c.passes[key] = pass
	return pass, nil
}

// identify finds who sent a request, and counts it against their rate.
func (s *Server) identify(r *http.Request) (*caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, serve.Errorf(http.StatusUnauthorized, "unauthorized",
			"this route needs a bearer token, which the owner makes with `chit daemon token`")
	}
	latest, err := s.current(r.Context())
	if err != nil {
		return nil, err
	}
	// The log's time never steps back, so setting the clock back revives no token.
	now := time.UnixMilli(max(s.Now().UnixMilli(), latest.LogTime.UnixMilli()))
	pass, err := latest.passes.verify(strings.TrimSpace(token), latest.Governance, now)
	if err != nil {
		return nil, serve.Errorf(http.StatusUnauthorized, "unauthorized",
			"the token is refused (%v); the owner makes a new one with `chit daemon token`", err)
	}
	known, ok := s.senders.Load(pass.Sender)
	if !ok {
		fresh := &senderLimits{requests: rate.NewLimiter(rate.Limit(s.Rate), s.Rate), large: make(chan struct{}, maxLarge)}
		known, _ = s.senders.LoadOrStore(pass.Sender, fresh)
	}
	c := &caller{pass, latest, known.(*senderLimits), isRemote(r)}
	if !c.requests.Allow() {
		return nil, serve.Errorf(http.StatusTooManyRequests, "rate-limited",
			"this sender may make %d requests a second; wait, or raise the daemon's --rate", s.Rate)
	}
	return c, nil
}

// An action is a route's work for a known sender. It gives the reply.
type action func(c *caller, r *http.Request) (any, error)

// admitted keeps an action from senders that the policy does not list. Deciding
// needs no such check: the gate denies them itself, and records that it did.
func admitted(do action) action {
	return func(c *caller, r *http.Request) (any, error) {
		if c.role() == policy.RoleBlocked {
			return nil, serve.Errorf(http.StatusForbidden, "sender-refused", "%s", governance.Reason(reasons.SenderRefused).Explain())
		}
		return do(c, r)
	}
}

func (s *Server) perform(r *http.Request, do action) (any, error) {
	c, err := s.identify(r)
	if err != nil {
		return nil, err
	}
	if r.ContentLength < 0 || r.ContentLength > daemonapi.LargeBody {
		select {
		case c.large <- struct{}{}:
			defer func() { <-c.large }()
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return do(c, r)
}
