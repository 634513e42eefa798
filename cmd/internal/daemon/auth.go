package daemon

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/daemonapi"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/reasons"
)

const (
	maxCachedPasses = 4096
	// recheckAfter is how long a request may take to be read before its token is checked again.
	recheckAfter = 10 * time.Millisecond
)

// A caller is the sender of one HTTP request.
type caller struct {
	*Pass
	*snapshot
	*share
	remote bool
	body   []byte
}

// isRemote reports whether a request came to the listener for other machines. One from
// a loopback address counts too, since it may have come through a tunnel.
func isRemote(r *http.Request) bool { return r.TLS != nil }

func (c *caller) role() policy.Role { return c.Governance.Role(c.Pseudonyms.Sender(c.Sender)) }

func (c *caller) blocked() bool { return c.role() == policy.RoleBlocked }

// A passCache holds the tokens that were verified under one signed policy. They are
// kept by hash, so that the time of a look-up says nothing of their text.
type passCache struct {
	mu     sync.Mutex
	passes map[[sha256.Size]byte]*cachedPass
}

type cachedPass struct {
	*Pass
	clearAt atomic.Pointer[snapshot] // the last as of which it was not revoked
	revoked atomic.Bool
}

func (c *passCache) verify(token string, gov *governance.Verified, now time.Time) (*cachedPass, error) {
	key := sha256.Sum256([]byte(token))
	c.mu.Lock()
	cached := c.passes[key]
	c.mu.Unlock()
	if cached != nil && now.UnixMilli() < cached.ExpiresAt {
		return cached, nil
	}
	pass, err := VerifyPass(token, gov, now)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.passes == nil || len(c.passes) >= maxCachedPasses {
		c.passes = map[[sha256.Size]byte]*cachedPass{}
	}
	c.passes[key] = &cachedPass{Pass: pass}
	return c.passes[key], nil
}

// isRevoked asks the gate once for each snapshot, and whenever the owner has left word.
func (s *Server) isRevoked(ctx context.Context, pass *cachedPass, latest *snapshot) (bool, error) {
	before := pass.clearAt.Load()
	if pass.revoked.Load() || before == latest && !homedir.Exists(pass.revokedMark(s.Home)) {
		return pass.revoked.Load(), nil
	}
	revoked, err := s.Gate.Revoked(ctx, pass.RevocationID())
	switch {
	case err != nil:
		return false, err
	case revoked:
		pass.revoked.Store(true)
	case pass.clearAt.Swap(latest) == nil:
		if err := pass.Note(s.Home, latest.Governance); err != nil {
			s.Logger.Warn("a token that is in use cannot be noted, so it will not be listed", "cause", err)
		}
	}
	return revoked, nil
}

func errToken(cause error) error {
	return serve.Errorf(http.StatusUnauthorized, "unauthorized",
		"the token is refused (%v); the owner makes a new one with `chit daemon token`", cause)
}

// identify finds who sent a request.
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
		return nil, errToken(err)
	}
	revoked, err := s.isRevoked(r.Context(), pass, latest)
	if err != nil {
		return nil, err
	}
	if revoked {
		return nil, errToken(errors.New("it is revoked"))
	}
	return &caller{Pass: pass.Pass, snapshot: latest, share: s.shareOf(pass.Sender), remote: isRemote(r)}, nil
}

// turnsAway reports whether a request is refused unread, because the policy does not admit its sender.
// Such a sender may learn so, and have a few short requests denied on the record.
func (c *caller) turnsAway(r *http.Request) bool {
	if !c.blocked() {
		return false
	}
	switch r.URL.Path {
	case daemonapi.PathSelf, daemonapi.PathDecide, daemonapi.PathBatch:
		return r.ContentLength > blockedBody || !c.denials.Allow()
	}
	return true
}

func errBlocked() error {
	return serve.Errorf(http.StatusForbidden, "sender-refused", "%s", governance.Reason(reasons.SenderRefused).Explain())
}

// An action is a route's work for a known sender. It gives the reply.
type action func(c *caller, r *http.Request) (any, error)

func (s *Server) perform(w http.ResponseWriter, r *http.Request, do action) (any, error) {
	// A plain client may close its half of the connection and still wait for the answer, which looks like leaving.
	if serve.OfferedTLS(r) == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), turnTimeout+2*workTimeout)
		defer cancel()
		r = r.WithContext(ctx)
	}
	start := time.Now()
	c, err := s.identify(r)
	switch {
	case err != nil:
		return nil, err
	case c.turnsAway(r):
		return nil, errBlocked()
	case !c.requests.Allow():
		return nil, serve.Errorf(http.StatusTooManyRequests, "rate-limited",
			"this sender may make %d requests a second; wait, or raise the daemon's --rate", s.Rate)
	}
	release, err := s.takeTurn(r, c.share)
	if err != nil {
		return nil, err
	}
	defer release()
	body, err := c.read(w, r, time.Since(start) > time.Second)
	if err != nil {
		return nil, err
	}
	if time.Since(start) > recheckAfter {
		wasBlocked := c.blocked()
		c, err = s.identify(r)
		if err != nil {
			return nil, err
		}
		if !wasBlocked && c.turnsAway(r) {
			return nil, errBlocked()
		}
	}
	c.body = body
	return do(c, r)
}

// read gives a request's body. The time that it waited for its turn does not count against its sender.
func (c *caller) read(w http.ResponseWriter, r *http.Request, waited bool) ([]byte, error) {
	if waited {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(workTimeout)) // a connection that is closed fails below
		_ = control.SetWriteDeadline(time.Now().Add(2 * workTimeout))
	}
	if c.blocked() {
		r.Body = http.MaxBytesReader(w, r.Body, blockedBody)
	}
	return serve.Body(r)
}
