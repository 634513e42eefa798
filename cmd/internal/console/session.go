package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/passkey"
)

const (
	sessionLifetime   = time.Hour
	challengeLifetime = 5 * time.Minute
	// maxSessions is how many one approver may have; another ends the oldest.
	maxSessions = 8

	// Each session, and each address without one, may make requestRate requests a second.
	requestRate  = 10
	requestBurst = 50
	// An address is told, and the operator's log records, so many refusals a minute.
	refusalRate  = 30
	maxAddresses = 10_000
)

type digest = [sha256.Size]byte

// A session is one sign-in. Its token is kept only as a digest.
type session struct {
	id        digest
	name, key string
	expires   time.Time
	allowance *rate.Limiter

	// draft is the answer that the passkey has been asked to sign. The server's lock guards it.
	draft *passkey.Approval
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // it never fails
	return b
}

// An allowance is what one network may do: an IPv4 address, or the /64 that one IPv6 customer holds.
// Refusals are counted apart, so that a stranger behind the same proxy cannot cheaply lock approvers out.
type allowance struct{ requests, refusals *rate.Limiter }

func (s *Server) allowanceOf(r *http.Request) *allowance {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64))
	if address.IsLoopback() { // a local program can take any of these
		network = netip.Prefix{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.strangers[network] == nil {
		// Refusing newcomers instead would let a crowd lock approvers out, and there is nothing here to guess.
		if len(s.strangers) >= maxAddresses {
			clear(s.strangers)
		}
		s.strangers[network] = &allowance{rate.NewLimiter(requestRate, requestBurst), rate.NewLimiter(rate.Limit(refusalRate)/60, refusalRate)}
	}
	return s.strangers[network]
}

// quorum gives the quorum in force, or nil unless its passkeys are for this console.
func (s *Server) quorum(ctx context.Context) (*policy.Quorum, error) {
	s.mu.Lock()
	snapshot := s.snapshot
	s.mu.Unlock()
	if snapshot == nil || snapshot.Stale() {
		var err error
		snapshot, err = s.Gate.Snapshot(ctx)
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.snapshot = snapshot
		s.mu.Unlock()
	}
	if q := snapshot.Governance.Quorum; q != nil && q.Console != nil && q.Console.Origin == s.Origin {
		return q, nil
	}
	return nil, nil
}

// A challenge to sign in is its time of expiry, a nonce and a MAC of both, so strangers make the console remember nothing.
// It is longer than an approval's, so neither can pass for the other.
const challengeBody = 8 + 16

func (s *Server) sealChallenge(body []byte) []byte {
	mac := hmac.New(sha256.New, s.challengeKey)
	mac.Write(body)
	return mac.Sum(slices.Clone(body))
}

// A prompt is what the page hands the browser to get an assertion.
type prompt struct {
	Challenge  passkey.Bytes `json:"challenge"`
	Credential string        `json:"credential,omitzero"`
}

func (s *Server) challenge(*http.Request) (any, error) {
	expiry := binary.BigEndian.AppendUint64(nil, uint64(s.Now().Add(challengeLifetime).Unix()))
	return prompt{Challenge: s.sealChallenge(append(expiry, randomBytes(challengeBody-len(expiry))...))}, nil
}

// spendChallenge accepts one of this console's challenges, once.
func (s *Server) spendChallenge(challenge []byte, name string) error {
	if len(challenge) < challengeBody || !hmac.Equal(challenge, s.sealChallenge(challenge[:challengeBody])) {
		return refuse("bad-challenge", "the passkey of %s signed something that this console did not ask for; try again", name)
	}
	now := s.Now()
	expires := time.Unix(int64(binary.BigEndian.Uint64(challenge)), 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.spent, func(_ string, expires time.Time) bool { return now.After(expires) })
	if now.After(expires) {
		return refuse("expired", "the sign-in of %s took too long; try again", name)
	}
	if _, replayed := s.spent[string(challenge)]; replayed {
		return refuse("replayed", "that assertion of %s has been used already", name)
	}
	s.spent[string(challenge)] = expires
	return nil
}

func (s *Server) signIn(r *http.Request) (any, error) {
	var request struct {
		Credential string            `json:"credential"`
		Assertion  passkey.Assertion `json:"assertion"`
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	q, err := s.quorum(r.Context())
	if err != nil {
		return nil, err
	}
	name, enrolled := findCredential(q, request.Credential)
	if enrolled == nil {
		return nil, refuse("not-an-approver", "this passkey is not an approver's: the owner has not added it yet, or has removed it")
	}
	challenge, origin, err := request.Assertion.Verify(enrolled.Key)
	if err != nil {
		return nil, refuse("bad-assertion", "%v", err)
	}
	if origin != s.Origin {
		return nil, refuse("wrong-origin", "the passkey of %s was used at %.80q, not at %s", name, origin, s.Origin)
	}
	if err := s.spendChallenge(challenge, name); err != nil {
		return nil, err
	}
	s.Logger.Info("console sign-in", "approver", name, "from", r.RemoteAddr)
	return map[string]string{"token": s.startSession(name, enrolled.Key)}, nil
}

func findCredential(q *policy.Quorum, credential string) (string, *policy.Passkey) {
	if q == nil {
		return "", nil
	}
	for name, enrolled := range q.Passkeys {
		if enrolled.Credential == credential {
			return name, enrolled
		}
	}
	return "", nil
}

func (s *Server) startSession(name, key string) (token string) {
	token, now := rand.Text(), s.Now()
	started := &session{
		id: sha256.Sum256([]byte(token)), name: name, key: key,
		expires: now.Add(sessionLifetime), allowance: rate.NewLimiter(requestRate, requestBurst),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.sessions, func(_ digest, old *session) bool { return now.After(old.expires) })
	own := slices.DeleteFunc(slices.Collect(maps.Values(s.sessions)), func(other *session) bool { return other.name != name })
	if len(own) >= maxSessions {
		delete(s.sessions, slices.MinFunc(own, func(a, b *session) int { return a.expires.Compare(b.expires) }).id)
	}
	s.sessions[started.id] = started
	return token
}

func (s *Server) findSession(r *http.Request) (*session, error) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.mu.Lock()
	who := s.sessions[sha256.Sum256([]byte(token))]
	s.mu.Unlock()
	if who == nil || s.Now().After(who.expires) {
		return nil, serve.Errorf(http.StatusUnauthorized, "signed-out", "your session has ended; sign in again")
	}
	q, err := s.quorum(r.Context())
	if err != nil {
		return nil, err
	}
	if enrolled := q.Passkey(who.name); enrolled == nil || enrolled.Key != who.key {
		s.endSession(who)
		return nil, refuse("removed", "the owner has removed the passkey of %s", who.name)
	}
	return who, nil
}

func (s *Server) endSession(who *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, who.id)
}

func (s *Server) signOut(_ *http.Request, who *session) (any, error) {
	s.endSession(who)
	return done{}, nil
}
