package signer

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

const (
	// OptInVariable must be 1 in the signer's environment for it to sign unattended.
	OptInVariable = "CHIT_UNATTENDED_SIGNING"
	// MaxSession is the longest that the key stays in memory.
	MaxSession = time.Hour

	tokenPrefix       = "chit-signer-"
	requestsPerMinute = 600
	lockPoll          = 200 * time.Millisecond
)

// A Signer is one session with the key open.
type Signer struct {
	Store  Store
	Wallet custody.Wallet
	Gate   *gate.Gate
	// Anchor names the owner whose passphrase opened Wallet.
	Anchor gate.Anchor
	Node   *node.Client
	OptIn  bool

	session  Session
	unlockID string
	ended    <-chan struct{}
	// turns let one request at a time work on a payment's journal.
	turns    [256]sync.Mutex
	grantsMu sync.Mutex
	grants   map[string]evm.Evidence // the signed grant and its terms, by id
}

// A Report is what a running signer says of itself.
type Report struct {
	Address   evm.Address `json:"address"`
	Addr      string      `json:"addr"`
	ExpiresAt int64       `json:"expires_at"`
	OptIn     bool        `json:"unattended_opt_in"`
}

// Serve answers at addr until the time is up, the signer is locked or ctx ends.
func (s *Signer) Serve(ctx context.Context, addr string, life time.Duration, ready func(Report)) error {
	release, err := s.Store.lockFolder()
	if err != nil {
		return err
	}
	defer release()
	s.unlockID = s.Store.UnlockID()
	if s.unlockID == "" {
		return ErrLocked
	}
	if err := s.Anchor.Check(ctx, s.Gate); err != nil {
		return err
	}
	l, err := serve.Listen(addr)
	if err != nil {
		return err
	}
	defer l.Close()
	ctx, end := context.WithTimeout(ctx, life)
	defer end()
	s.ended, s.grants = ctx.Done(), map[string]evm.Evidence{}
	s.session = Session{Version: 1, Addr: serve.Addr(l), Token: tokenPrefix + rand.Text(), ExpiresAt: time.Now().Add(life).UnixMilli()}
	text, err := json.Marshal(s.session)
	if err != nil {
		return err
	}
	if err := homedir.WriteFile(s.Store.Path(sessionFile), text); err != nil {
		return err
	}
	defer os.Remove(s.Store.Path(sessionFile))
	go func() {
		for !s.locked() {
			time.Sleep(lockPoll)
		}
		end()
	}()
	ready(s.report())
	return serve.Run(ctx, l, serve.Guard(serve.Limits{PerMinute: requestsPerMinute}, s.authenticate(serve.Routes(
		serve.Route{Method: http.MethodGet, Path: statusPath, Handler: s.handleStatus},
		serve.Route{Method: http.MethodPost, Path: sendPath, Handler: s.handleSend},
	))))
}

func (s *Signer) report() Report {
	return Report{s.Wallet.Address(), s.session.Addr, s.session.ExpiresAt, s.OptIn}
}

// locked looks at the wall clock too, since timers stand still while a machine sleeps.
func (s *Signer) locked() bool {
	select {
	case <-s.ended:
		return true
	default:
		return time.Now().UnixMilli() >= s.session.ExpiresAt || s.Store.UnlockID() != s.unlockID
	}
}

func (s *Signer) authenticate(next http.Handler) http.Handler {
	want := []byte("Bearer " + s.session.Token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), want) != 1 {
			serve.Fail(w, serve.Errorf(http.StatusUnauthorized, "unauthorized", "this needs the token of the signer's present session"))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Signer) handleStatus(w http.ResponseWriter, _ *http.Request) {
	serve.JSON(w, http.StatusOK, s.report())
}

func (s *Signer) handleSend(w http.ResponseWriter, r *http.Request) {
	args, err := serve.Body(r)
	if err != nil {
		serve.Fail(w, err)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendWait)) // without it the usual deadline holds
	// A client that hangs up must not leave spend reserved for nothing.
	outcome, err := s.send(context.WithoutCancel(r.Context()), args)
	if err != nil {
		serve.Fail(w, err)
		return
	}
	serve.JSON(w, http.StatusOK, outcome)
}
