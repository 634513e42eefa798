package daemonapi

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/sig"
)

// AppointmentSpec is the version of an Appointment.
const AppointmentSpec = "chit/appointment@1"

// An Appointment is as much of the owner's certificate for the agent's key as a client reads.
type Appointment struct {
	Spec     string `json:"spec"`
	Log      string `json:"log"`
	OwnerID  string `json:"motebit_id"`
	OwnerKey string `json:"public_key"`
	// AgentKeys are all that the agent has had. Only the last may sign.
	AgentKeys []string `json:"agent_keys"`
}

// A Proof shows that the other end of one TLS connection holds the key that the owner appointed.
type Proof struct {
	Appointment          string `json:"appointment"` // the exact text that was signed
	AppointmentSignature string `json:"appointment_signature"`
	Signature            string `json:"signature"` // of ProofMessage
}

// Binding gives the bytes that the two ends of a connection share, and no relay between them does (RFC 9266).
func Binding(state *tls.ConnectionState) ([]byte, error) {
	if state == nil || state.Version < tls.VersionTLS13 {
		return nil, errors.New("a proof needs a connection with TLS 1.3")
	}
	return state.ExportKeyingMaterial("EXPORTER-Channel-Binding", nil, 32)
}

// ProofMessage is what the agent's key signs. It is neither JSON nor a checkpoint, which are all else that the key signs.
func ProofMessage(binding []byte) []byte {
	return hex.AppendEncode([]byte("chit/daemon-proof@1 "), binding)
}

// IsAudienceOf reports whether a token's audience is the daemon of a log.
func IsAudienceOf(audience, log string) bool { return strings.HasPrefix(audience+"/", log+"/daemon/") }

// A Token is as much of a sender's token as its bearer needs to know the daemon by.
type Token struct {
	OwnerID  string `json:"mid"`
	Audience string `json:"aud"`
	ID       string `json:"jti"`

	payload   []byte
	signature sig.Signature
}

// ParseToken takes a token apart, and verifies nothing.
func ParseToken(text string) (*Token, error) {
	encoded, signature, _ := bytes.Cut([]byte(text), []byte("."))
	payload, err := base64.RawURLEncoding.AppendDecode(nil, encoded)
	t, ok := &Token{payload: payload}, false
	t.signature, ok = sig.ParseB64(signature)
	if err != nil || !ok || json.Unmarshal(payload, t) != nil {
		return nil, errors.New("the token is malformed; the owner makes one with `chit daemon token`")
	}
	return t, nil
}

// Verify checks a proof for the bearer of a token. The owner's key is known by its having signed that token.
// No error quotes the proof, whose text anyone may have written.
func (p *Proof) Verify(t *Token, binding []byte) error {
	var a Appointment
	err := json.Unmarshal([]byte(p.Appointment), &a)
	owner, hasOwner := sig.KeyFromHex([]byte(a.OwnerKey))
	agent, hasAgent := a.currentKey()
	switch {
	case err != nil || !hasOwner || !hasAgent || a.Spec != AppointmentSpec:
		return errors.New("it shows no appointment")
	case a.OwnerID != t.OwnerID || !IsAudienceOf(t.Audience, a.Log):
		return errors.New("the token is for another owner or log")
	case !sig.Verify(owner, t.payload, t.signature):
		return errors.New("the token is altered, or the owner's key has changed since it was signed, or this is not the owner's daemon; " +
			"the owner signs a new token with `chit daemon token`")
	case !signedBy(owner, []byte(p.Appointment), p.AppointmentSignature):
		return errors.New("the owner did not appoint its key")
	case !signedBy(agent, ProofMessage(binding), p.Signature):
		return errors.New("the appointed key did not sign for this connection")
	}
	return nil
}

func (a *Appointment) currentKey() (sig.Key, bool) {
	if len(a.AgentKeys) == 0 {
		return sig.Key{}, false
	}
	return sig.KeyFromHex([]byte(a.AgentKeys[len(a.AgentKeys)-1]))
}

func signedBy(key sig.Key, message []byte, signature string) bool {
	s, ok := sig.ParseB64([]byte(signature))
	return ok && sig.Verify(key, message, s)
}
