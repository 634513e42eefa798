package chit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/receipt"
)

// NewVerifier checks the options and the files in them. One that is damaged
// is an error, since going on without it could verify what it would refute.
func NewVerifier(o Options) (*Verifier, error) {
	o.Expect, o.Verdict = strings.ToLower(o.Expect), strings.ToLower(o.Verdict)
	if o.Expect != "" && bulk.Find(kinds(), o.Expect) == nil {
		return nil, fmt.Errorf("%q is not a type of artifact; `chit verify --kinds` lists them", o.Expect)
	}
	if !slices.Contains([]string{"", "approved", "denied"}, o.Verdict) {
		return nil, fmt.Errorf("a verdict is approved or denied, not %q", o.Verdict)
	}
	if o.Mode != "" && !slices.Contains(receipt.Modes(), strings.ToLower(o.Mode)) {
		return nil, fmt.Errorf("a mode is sovereign, mediated or enterprise, not %q", o.Mode)
	}
	if _, err := cosign.ParseDemand(o.Witnesses, o.Quorum, o.WitnessAge, o.Fleet); err != nil {
		return nil, err
	}
	t, err := check.NewTrust(o)
	if err != nil {
		return nil, err
	}
	v := &Verifier{trust: t}
	for i, text := range o.Identities {
		f, err := identity.Parse(text, sig.ConvertKeys[identity.Key](t.GuardianKeys)...)
		if err != nil {
			return nil, fmt.Errorf("identity file %d: %w", i+1, err)
		}
		h := check.HistoryOf(f.ID, f.Windows())
		h.Named, t.Pinned = true, true
		t.AddHistory(h)
	}
	if o.Grant != nil {
		if t.GrantDoc, err = canon.Parse(o.Grant); err != nil {
			return nil, fmt.Errorf("the grant is not JSON: %w", err)
		}
	}
	if o.Revocations != nil {
		v.revoked = revocations{}
		t.Revoked = func(id string, key sig.Key) (string, bool) { return v.revoked[revoked{id, key}], true }
	}
	for i, text := range o.Revocations {
		items := split.New(bytes.Clone(text), nil)
		for item, ok := items.Next(); ok; item, ok = items.Next() {
			if err := v.revoked.add(item); err != nil {
				return nil, fmt.Errorf("revocation file %d, line %d: %w", i+1, item.Line, err)
			}
		}
	}
	return v, nil
}

type revoked struct {
	grantID   string
	delegator sig.Key
}

// revocations maps what was revoked to the signature that did it.
type revocations map[revoked]string

func (set revocations) add(item split.Item) error {
	if item.Err != nil {
		return item.Err
	}
	doc, err := canon.Parse(item.Text)
	if err != nil {
		return err
	}
	r, err := governance.ParseRevocation(doc.Value())
	if err == nil {
		set[revoked{r.GrantID, sig.Key(r.DelegatorKey)}] = doc.Text("signature")
	}
	return err
}
