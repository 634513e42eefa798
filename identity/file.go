package identity

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/retention"
	"github.com/chit/chit/internal/sig"
)

// fileSpec is the version of the file format.
const fileSpec = "motebit/identity@1.0"

// maxRotations bounds a file's succession, since an artifact that carries no key is tried under each.
const maxRotations = 1000

// A File is the content of an identity file, in the order in which it is written.
// It keeps members that it has no field for, so that they survive a rotation.
type File struct {
	Spec               string   `json:"spec"`
	ID                 string   `json:"motebit_id"`
	CreatedAt          string   `json:"created_at"`
	OwnerID            string   `json:"owner_id"`
	Type               string   `json:"type,omitzero"`
	ServiceName        string   `json:"service_name,omitzero"`
	ServiceDescription string   `json:"service_description,omitzero"`
	ServiceURL         string   `json:"service_url,omitzero"`
	Capabilities       []string `json:"capabilities,omitempty"`
	TermsURL           string   `json:"terms_url,omitzero"`
	Identity           struct {
		Algorithm string `json:"algorithm"`
		PublicKey Key    `json:"public_key"`
	} `json:"identity"`
	Governance Governance      `json:"governance"`
	Privacy    json.RawMessage `json:"privacy,omitzero"`
	Memory     json.RawMessage `json:"memory,omitzero"`
	Devices    []Device        `json:"devices"`
	Guardian   *Guardian       `json:"guardian,omitzero"`
	Succession []Succession    `json:"succession,omitempty"`

	unknown []byte
	windows []Window
	digest  [32]byte
}

// Governance is what an identity lets its agent do.
type Governance struct {
	TrustMode string `json:"trust_mode"`
	Thresholds
	OperatorMode bool    `json:"operator_mode"`
	Quorum       *Quorum `json:"approval_quorum,omitzero"`

	unknown []byte
}

// A Quorum asks for several approvers, by id, at or above a band.
type Quorum struct {
	Threshold int      `json:"threshold"`
	Approvers []string `json:"approvers"`
	RiskFloor *Band    `json:"risk_floor,omitzero"`

	unknown []byte
}

// A Device is a machine that the identity has registered.
type Device struct {
	ID           string `json:"device_id"`
	Name         string `json:"name"`
	PublicKey    string `json:"public_key"`
	RegisteredAt string `json:"registered_at"`

	unknown []byte
}

// A Guardian can move the identity to a new key when the old one is lost.
type Guardian struct {
	PublicKey      Key    `json:"public_key"`
	Organization   string `json:"organization,omitzero"`
	OrganizationID string `json:"organization_id,omitzero"`
	EstablishedAt  string `json:"established_at"`
	Attestation    string `json:"attestation,omitzero"`

	unknown []byte
}

// Key is the identity's current key.
func (f *File) Key() Key { return f.Identity.PublicKey }

// A Window is the time in which a key was an identity's current one: [From, Until), in
// Unix milliseconds. The current key's Until is the largest int64.
type Window struct {
	Key         Key
	From, Until int64
	NotProved   string // if not empty, why the key may not belong to the identity after all
}

// Windows lists the keys, oldest first, of a file that came from [Parse] or has been signed. The caller must not change them.
func (f *File) Windows() []Window { return f.windows }

// Sovereign reports whether the id derives from the first key, for a file that came from [Parse] or has been signed.
func (f *File) Sovereign() bool { return len(f.windows) > 0 && f.windows[0].Key.Derives(f.ID) }

func (f *File) setWindows(windows []check.Window) {
	f.windows = make([]Window, len(windows))
	for i, w := range windows {
		f.windows[i] = Window{Key: Key(w.Key), From: w.From, Until: w.Until, NotProved: w.NotProved}
	}
}

// Digest is the SHA-256 of the signed text of a file that came from Parse or has been signed.
func (f *File) Digest() [32]byte { return f.digest }

// Parse reads an identity file, and refuses one that `chit verify` would call
// invalid with the given guardians pinned. A recovery by a guardian whom only
// the file names sets NotProved in the Windows.
func Parse(text []byte, guardians ...Key) (*File, error) {
	var f *File
	if err := check.Standalone(func(c *check.Run) { f = read(c, text, sig.ConvertKeys[sig.Key](guardians)) }); err != nil {
		return nil, err
	}
	return f, nil
}

func readHistory(outer *check.Run, text []byte) (*check.History, error) {
	var f *File
	if err := outer.Apart(func(c *check.Run) { f = read(c, text, outer.Trust.GuardianKeys) }); err != nil {
		return nil, err
	}
	return check.HistoryOf(f.ID, f.windows), nil
}

// isFile reports whether head starts an identity file, valid or not.
func isFile(head []byte) bool {
	has := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte(fence)) {
		return has("\nmotebit_id:") || has("motebit/identity@") || has("\n"+signatureMark)
	}
	return has("\nmotebit_id:") && has("\n"+signatureMark)
}

// checkFile verifies an identity file.
func checkFile(c *check.Run, text []byte) {
	f := read(c, text, c.Trust.GuardianKeys)
	if f == nil {
		return
	}
	// An identity that the caller named decides which keys count. Failing that, the file's own keys do.
	trust := c.Trust
	known := trust.History(f.ID)
	if f.Sovereign() && (known == nil || !known.Named) {
		c.Trust = trust.WithoutIdentities()
		c.Trust.AddHistory(check.HistoryOf(f.ID, f.windows))
	}
	current := f.windows[len(f.windows)-1]
	if current.NotProved == "" {
		c.Trust = c.Trust.FollowPins(check.HistoryOf(f.ID, f.windows).Windows)
	}
	c.Bind(f.ID, sig.Key(f.Key()), current.From)
	if current.NotProved != "" && len(c.Unproven) == 0 {
		c.NotProved("succession_unproven", check.GuardianHint, "%s", current.NotProved)
	}
	c.Trust = trust
	c.RequireCurrentKey(f.ID, sig.Key(f.Key()))
	for _, p := range f.overCeiling() {
		c.NotProved(p.Code, p.Hint, "privacy.retention_days: %s", p.Message)
	}
	c.Detail("rotations", len(f.Succession))
	f.explain(c)
}

// overCeiling is no reason for Parse to refuse a file: its keys are still valid.
func (f *File) overCeiling() []check.Problem {
	privacy, _ := canon.Parse(f.Privacy) // if absent, it has no members
	return retention.OverCeiling(privacy.Get("retention_days"))
}

func (f *File) explain(c *check.Run) {
	if !c.Explain {
		return
	}
	g := f.Governance
	c.Fact("owner", "%s", f.OwnerID)
	c.Fact("created", "%s", check.Time(f.windows[0].From))
	c.Fact("thresholds", "runs up to %s, asks above %s, refuses above %s", g.MaxRiskAuto, g.RequireApprovalAbove, g.DenyAbove)
	if f.Guardian != nil {
		c.Fact("guardian", "%s", f.Guardian.PublicKey.DID())
	}
	for _, s := range f.Succession {
		s.explain(c)
	}
	c.NotChecked("that this is the newest copy: a later one may have retired the key")
	c.NotChecked("the owner's name, which the signer chose, and any text after the signature")
}

var (
	fileShape = []check.Member{
		{Name: "spec", OneOf: []string{fileSpec}},
		{Name: "motebit_id", Form: check.Name},
		{Name: "created_at", Form: check.Name},
		{Name: "owner_id", Form: check.Text},
		{Name: "governance", Form: check.Object},
		{Name: "guardian", Form: check.Object, Optional: true},
		{Name: "succession", Form: check.List, Optional: true},
	}
	keyShape = []check.Member{
		{Name: "algorithm", OneOf: []string{"Ed25519"}},
		{Name: "public_key", Form: check.PublicKey},
	}
)

// read checks everything that a file can prove by itself. It returns nil if any of it fails.
func read(c *check.Run, text []byte, guardians []sig.Key) *File {
	f := new(File)
	ordered, doc, ok := f.open(c, text)
	if !ok || !c.Shape(doc, fileShape) {
		return nil
	}
	c.Inside("governance", func() {
		ok = c.Shape(doc.Get("governance").Doc(), []check.Member{
			{Name: "max_risk_auto", OneOf: bandNames},
			{Name: "require_approval_above", OneOf: bandNames},
			{Name: "deny_above", OneOf: bandNames},
		})
	})
	if !ok {
		return nil
	}
	const hint = "its owner must correct it and sign it again"
	if err := canon.Value(ordered).Decode(f); err != nil {
		c.Fail("malformed", hint, "%v", err)
		return nil
	}
	if err := f.Governance.Check(); err != nil {
		c.Fail("thresholds_descend", hint, "%v", err)
	}
	created, err := time.Parse(time.RFC3339, f.CreatedAt)
	if err != nil {
		c.Fail("malformed", hint, "created_at %.40q is not an RFC 3339 time", f.CreatedAt)
	}
	f.checkGuardian(c)
	f.checkSuccession(c, doc.Get("succession"), created.UnixMilli(), guardians)
	if c.Failed() {
		return nil
	}
	return f
}

func (f *File) checkSuccession(c *check.Run, records canon.Value, created int64, pinned []sig.Key) {
	keys := windowBuilder{created: created}
	for i, record := range records.Items() {
		if i == maxRotations {
			c.Fail("too_large", "", "it has more than %d succession records", maxRotations)
			return
		}
		pins, own := f.recoveryKeys(f.Succession[i], pinned)
		c.Inside(recordPath("succession", i), func() { keys.add(c, checkRecord(c, record.Doc(), pins, own)) })
		if c.Failed() {
			return
		}
	}
	if len(keys.windows) == 0 {
		keys.windows = []check.Window{{Key: sig.Key(f.Key()), From: created, Until: check.Open}}
	}
	if keys.windows[len(keys.windows)-1].Key != sig.Key(f.Key()) {
		c.Fail("succession_broken", check.TamperedHint, "the succession chain ends at another key than the one that signed the file")
	}
	f.setWindows(keys.windows)
	if !f.Sovereign() && sig.IsDerived(f.ID) {
		c.Fail("foreign_id", check.TamperedHint, "the id %.80q belongs to another first key than this file's", f.ID)
	}
}
