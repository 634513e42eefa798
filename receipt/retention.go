package receipt

import (
	"cmp"
	"crypto"
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/draft"
	"github.com/chit/chit/internal/retention"
	"github.com/chit/chit/internal/sig"
)

const (
	retentionSpec = "motebit/retention-manifest@1"
	retentionDays = "max_retention_days_by_sensitivity"
)

var (
	retentionShape = []check.Member{
		{Name: "operator_id", Form: check.Name},
		{Name: "issued_at", Form: check.Instant},
		{Name: "stores", Form: check.List},
		{Name: "honest_gaps", Form: check.Texts, Optional: true},
	}
	storeShape = []check.Member{
		{Name: "store_id", Form: check.Name},
		{Name: "store_name", Form: check.Name},
		{Name: "shape", Form: check.Object},
	}
	storeKindShape    = []check.Member{{Name: "kind", OneOf: []string{Pruning, horizon, Flush}}}
	prunedStoreShape  = []check.Member{{Name: retentionDays, Form: check.Object}}
	horizonStoreShape = []check.Member{{Name: "witness_required", Form: check.Bool}}
	flushedStoreShape = []check.Member{
		{Name: "flush_to", OneOf: []string{"memory", "expire"}},
		{Name: "has_min_floor_resolver", Form: check.Bool},
	}
)

// isRetention recognises a retention manifest of any version.
func isRetention(doc canon.Doc) bool { return specStarts(doc, "motebit/retention-manifest@") }

// checkRetention verifies a retention manifest and compares its periods with the ceilings.
func checkRetention(c *check.Run, doc canon.Doc) {
	if !knownSpec(c, doc, retentionSpec) || !c.Shape(doc, retentionShape) ||
		!knownSensitivity(c, doc, "pre_classification_default_sensitivity") || !c.Suite(doc, sig.SuiteHex) {
		return
	}
	s, ok := c.Hex(doc, "signature")
	if !ok {
		return
	}
	_, ok = signedBy(c, doc.Text("operator_id"), c.Without(doc, "signature"), s, doc.Int("issued_at"))
	if !ok {
		return
	}
	var store, shape canon.Doc
	for i, item := range doc.Get("stores").Items() {
		if c.Failed() {
			return
		}
		store = item.Index(store)
		shape = store.Get("shape").Index(shape)
		c.Inside(fmt.Sprintf("stores[%d]", i), func() {
			if c.Shape(store, storeShape) {
				checkStore(c, shape)
			}
		})
		if c.Explain {
			c.Fact("store", "%s: %s", store.Text("store_id"), describeStore(shape))
		}
	}
	if !c.Failed() {
		c.Conform(check.Schema(check.TypeRetentionManifest), doc)
	}
	if c.Explain {
		for _, gap := range doc.Get("honest_gaps").Items() {
			c.Fact("admitted gap", "%s", gap.Text())
		}
		c.NotChecked("that the operator keeps to it, or has listed every store")
		c.NotChecked("how long a store keeps a sensitivity for which it states no days")
	}
}

func checkStore(c *check.Run, shape canon.Doc) {
	switch kind := shape.Get("kind"); {
	case !c.Shape(shape, storeKindShape):
	case kind.Is(Flush):
		c.Shape(shape, flushedStoreShape)
	case kind.Is(horizon):
		if !c.Shape(shape, horizonStoreShape) {
			return
		}
		if days, ok := shape.Get("horizon_advance_period_days").Float(); !ok || days < 0 {
			c.Fail("malformed", check.TamperedHint, "horizon_advance_period_days must be a number of days, zero or more")
		}
	case c.Shape(shape, prunedStoreShape):
		for _, p := range retention.OverCeiling(shape.Get(retentionDays)) {
			c.Fail(p.Code, p.Hint, "%s", p.Message)
		}
	}
}

func describeStore(shape canon.Doc) string {
	switch shape.Text("kind") {
	case Flush:
		return "flushed to " + shape.Text("flush_to")
	case horizon:
		return fmt.Sprintf("cut every %s days", shape.Get("horizon_advance_period_days"))
	}
	var periods []string
	days := shape.Get(retentionDays).Doc()
	for _, sensitivity := range retention.Sensitivities {
		if period := days.Get(sensitivity); !period.Missing() {
			periods = append(periods, sensitivity+" "+string(period))
		}
	}
	return "days kept: " + strings.Join(periods, ", ")
}

// SignRetention makes a retention manifest from a JSON object, as `chit sign retention` does. The
// object needs "stores", and an unknown member is an error. The operator's id is as for [SignDeletion].
func SignRetention(signer crypto.Signer, id string, text []byte) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	id = cmp.Or(id, key.DID())
	d, err := draft.Parse(text)
	if err != nil {
		return nil, err
	}
	var in struct {
		ID string `json:"operator_id"`
	}
	if err := d.Decode(&in, "spec", "issued_at", "stores", "pre_classification_default_sensitivity", "honest_gaps"); err != nil {
		return nil, err
	}
	if err := draft.CheckSigner(in.ID, id); err != nil {
		return nil, err
	}
	doc := d.With("spec", canon.String(retentionSpec)).With("suite", canon.String(sig.SuiteHex)).
		With("operator_id", canon.String(cmp.Or(in.ID, id))).With("issued_at", fmt.Append(nil, time.Now().UnixMilli()))
	s, err := sig.Sign(signer, doc.AppendWithout(nil, "signature"))
	if err != nil {
		return nil, err
	}
	return check.SelfCheck(key, doc.With("signature", canon.String(s.Hex())), checkRetention)
}
