package chit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// NewVerifier checks the options and the files in them. One that is damaged
// is an error, since going on without it could verify what it would refute.
func NewVerifier(o Options) (*Verifier, error) {
	o.Expect, o.Verdict = strings.ToLower(o.Expect), strings.ToLower(o.Verdict)
	// Unprefixed, these two of Oracle's types read like chit's own grant and log.
	if o.Expect == "oracle-grant" || o.Expect == "oracle-audit-log" {
		o.Expect = strings.TrimPrefix(o.Expect, "oracle-")
	}
	if o.Expect != "" && bulk.Find(kinds(), o.Expect) == nil {
		return nil, fmt.Errorf("%q is not a type of artifact; `chit verify --kinds` lists them", o.Expect)
	}
	if !slices.Contains([]string{"", "approved", "denied"}, o.Verdict) {
		return nil, fmt.Errorf("a verdict is approved or denied, not %q", o.Verdict)
	}
	if o.Mode != "" && !slices.Contains(check.DeploymentModes, strings.ToLower(o.Mode)) {
		return nil, fmt.Errorf("a mode is sovereign, mediated or enterprise, not %q", o.Mode)
	}
	if _, err := cosign.ParseDemand(o.Witnesses, o.Quorum, o.WitnessAge, o.Fleet); err != nil {
		return nil, err
	}
	t, err := check.NewTrust(check.Options(o))
	if err != nil {
		return nil, err
	}
	v := &Verifier{trust: t}
	for i, text := range o.Identities {
		f, err := parseIdentity(text, t)
		if err != nil {
			return nil, fmt.Errorf("identity file %d: %w", i+1, err)
		}
		h := check.HistoryOf(f.ID, f.Windows())
		h.Named, t.Pinned = true, true
		t.AddHistory(h)
		v.identities = append(v.identities, f)
	}
	if o.Grant != nil {
		t.GrantDoc, err = canon.Parse(o.Grant)
		if err != nil {
			return nil, fmt.Errorf("the grant is not JSON: %w", err)
		}
	}
	v.revocations.consulted = o.Revocations != nil
	t.Revoked = lookIn(&v.revocations, nil)
	for i, text := range o.Revocations {
		items := split.New(bytes.Clone(text), nil)
		for item, ok := items.Next(); ok; item, ok = items.Next() {
			if err := v.revocations.addTrusted(item); err != nil {
				return nil, fmt.Errorf("revocation file %d, line %d: %w", i+1, item.Line, err)
			}
		}
	}
	return v, nil
}

func parseIdentity(text []byte, t *check.Trust) (*identity.File, error) {
	return identity.Parse(text, sig.ConvertKeys[identity.Key](t.GuardianKeys)...)
}
