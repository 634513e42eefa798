package identity

import (
	"bytes"
	"cmp"
	"crypto"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Token lets its bearer authenticate as an identity to one audience, for a short
// while. Times are Unix milliseconds.
type Token struct {
	ID        string `json:"mid"`
	DeviceID  string `json:"did"`
	IssuedAt  int64  `json:"iat"`
	ExpiresAt int64  `json:"exp"` // the first moment at which it is refused
	Nonce     string `json:"jti"`
	Audience  string `json:"aud"`
	Suite     string `json:"suite"`
}

const (
	tokenLifetime = 5 * time.Minute // if it is signed with no end
	tokenSkew     = time.Minute     // how far ahead the signer's clock may be
	maxTokenSize  = 4000            // it must fit in a header, and in the head that a kind is recognised from
)

// SignToken fills in all that is zero but the audience, and gives the token's
// text. It lasts five minutes by default. A key that has come by rotation needs the ID set.
func SignToken(signer crypto.Signer, t Token) (string, error) {
	if err := check.Signatory(signer, &t.ID, new(Key)); err != nil {
		return "", err
	}
	t.DeviceID = cmp.Or(t.DeviceID, check.DefaultDevice)
	t.Suite = cmp.Or(t.Suite, sig.SuiteToken)
	t.Nonce = cmp.Or(t.Nonce, uuid.NewString())
	t.IssuedAt = cmp.Or(t.IssuedAt, time.Now().UnixMilli())
	t.ExpiresAt = cmp.Or(t.ExpiresAt, t.IssuedAt+tokenLifetime.Milliseconds())
	payload, err := json.Marshal(t)
	if err != nil {
		return "", err
	}
	s, err := sig.Sign(signer, payload)
	if err != nil {
		return "", err
	}
	text := base64.RawURLEncoding.EncodeToString(payload) + "." + s.B64()
	err = check.Standalone(func(c *check.Run) {
		if read, _, _ := openToken(c, []byte(text)); read != nil {
			read.checkAudienceAndTime(c, t.Audience, t.IssuedAt)
		}
	})
	if err != nil {
		return "", fmt.Errorf("not signed: %w", err)
	}
	return text, nil
}

// VerifyToken is a server's check: one of keys signed the token as id, for this
// audience, and it is live at the given time. Refusing a Nonce that has been
// seen before, or too long a lifetime, is left to the caller.
func VerifyToken(text string, keys []Key, id, audience string, at time.Time) (*Token, error) {
	if id == "" || audience == "" {
		return nil, errors.New("checking a token needs the id and the audience to expect")
	}
	var t *Token
	err := check.Standalone(func(c *check.Run) {
		read, payload, s := openToken(c, []byte(text))
		if read == nil {
			return
		}
		if _, ok := c.SignedByOne(sig.ConvertKeys[sig.Key](keys), payload, s); !ok {
			return
		}
		t = read
		if !sig.SameID(t.ID, id) {
			c.Fail("wrong_signer", "", "it is signed as %.80q, not %s", t.ID, id)
		}
		t.checkAudienceAndTime(c, audience, at.UnixMilli())
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// isToken reports whether head starts with an auth token, valid or not.
func isToken(head []byte) bool {
	encoded, _, found := bytes.Cut(bytes.TrimSpace(head), []byte("."))
	if !found || !bytes.HasPrefix(encoded, []byte("e")) { // as base64 of an opening brace does
		return false
	}
	payload, _ := base64.RawURLEncoding.AppendDecode(nil, encoded)
	return bytes.Contains(payload, []byte(`"mid"`)) || bytes.Contains(payload, []byte(sig.SuiteToken))
}

// checkToken verifies an auth token, which carries no key, under those that the caller offers.
func checkToken(c *check.Run, text []byte) {
	t, payload, s := openToken(c, bytes.TrimSpace(text))
	if t == nil {
		return
	}
	key, ok := c.SignedByOne(c.Trust.KeysFor(t.ID), payload, s)
	if !ok {
		return
	}
	c.Bind(t.ID, key, t.IssuedAt)
	c.RequireCurrentKey(t.ID, key)
	t.checkAudienceAndTime(c, cmp.Or(c.Trust.Audience, t.Audience), c.Trust.Now)
	c.Detail("audience", t.Audience)
	c.Fact("for", "%s", t.Audience)
	c.Fact("until", "%s", check.Time(t.ExpiresAt))
	if c.Trust.Audience == "" {
		c.NotProved("audience_unchecked", "pass the audience that you expect with --audience",
			"it is for %.80q, and nothing says that this is you: a token can be replayed to anyone who does not ask", t.Audience)
	}
	c.NotChecked("that its bearer is its signer: a copy works until it expires")
}

var tokenShape = []check.Member{
	{Name: "mid", Form: check.Name},
	{Name: "did", Form: check.Name},
	{Name: "iat", Form: check.Millis},
	{Name: "exp", Form: check.Millis},
	{Name: "jti", Form: check.Name},
	{Name: "aud", Form: check.Name},
}

// openToken takes a token apart without checking its signature. It gives nil if it is malformed.
func openToken(c *check.Run, text []byte) (*Token, []byte, sig.Signature) {
	if len(text) > maxTokenSize {
		c.Fail("too_large", "", "an auth token is at most %d characters", maxTokenSize)
		return nil, nil, sig.Signature{}
	}
	encoded, signature, _ := bytes.Cut(text, []byte("."))
	payload, err := base64.RawURLEncoding.Strict().AppendDecode(nil, encoded)
	s, ok := sig.ParseB64(signature)
	if err != nil || !ok || bytes.ContainsAny(encoded, "\r\n") {
		c.Fail("malformed", check.TamperedHint, "an auth token is a payload and a signature in base64url, joined by a dot")
		return nil, nil, s
	}
	doc, err := canon.Parse(payload)
	if err != nil {
		c.Fail("malformed", check.TamperedHint, "its payload is refused: %v", err)
		return nil, nil, s
	}
	if doc.Has("bal") && !doc.Has("suite") {
		c.Fail(check.CodeUnrecognised, "only the proxy that it is for can judge it", "it is a relay's proxy token, not an auth token")
		return nil, nil, s
	}
	t := new(Token)
	if !c.Decode(doc, tokenShape, t) || !c.Suite(doc, sig.SuiteToken) {
		return nil, nil, s
	}
	return t, payload, s
}

func (t *Token) checkAudienceAndTime(c *check.Run, audience string, now int64) {
	const hint = "ask for a new token; to judge this one as of another time, pass --at"
	switch {
	case t.Audience != audience:
		c.Fail("audience_mismatch", "ask for a token minted for you", "it is for %.80q, not %q", t.Audience, audience)
	case now >= t.ExpiresAt:
		c.Fail("expired", hint, "it expired at %s", check.Time(t.ExpiresAt))
	case t.IssuedAt > now+tokenSkew.Milliseconds():
		c.Fail("not_yet_valid", hint, "it is dated %s, in the future", check.Time(t.IssuedAt))
	}
}
