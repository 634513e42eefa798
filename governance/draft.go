package governance

import (
	"cmp"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/draft"
)

// ReadDraft fills g from a JSON object, as `chit sign grant` does. The object needs "scope". An unknown member is an error.
func (g *Grant) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	return cmp.Or(d.Decode(g), d.Require("scope"))
}

// ReadDraft fills t from a JSON object, as `chit sign delegation` does. The object needs "scope".
// Under a grant, which may be nil, the token defaults to that grant's parties and longest lifetime.
func (t *Token) ReadDraft(text []byte, grant *Grant) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	if grant != nil {
		t.Parties, t.GrantID = grant.Parties, grant.ID
		t.IssuedAt = cmp.Or(d.Int("issued_at"), time.Now().UnixMilli())
		t.ExpiresAt = max(t.IssuedAt, min(t.IssuedAt+grant.MaxTokenTTL, grant.ExpiresAt))
	}
	return cmp.Or(d.Decode(t), d.Require("scope"))
}

// ReadDraft fills r from a JSON object, as `chit sign revocation` does. The object
// is the signed grant itself, or has the revocation's own members.
func (r *Revocation) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	if d.Has("max_token_ttl_ms") {
		d.Doc = canon.Value(d.AppendOnly(nil, "grant_id", "delegator_id", "delegator_public_key")).Doc()
	}
	return d.Decode(r)
}
