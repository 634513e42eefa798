package receipt

import (
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/retention"
	"github.com/chit/chit/internal/sig"
)

// The kinds of [Deletion].
const (
	Pruning = "mutable_pruning"     // one record was deleted
	Flush   = "consolidation_flush" // one record expired, or was folded into a memory
)

// horizon is the kind of a [Truncation].
const horizon = "append_only_horizon"

// A role is one of those who can sign for the deletion of a record.
type role uint8

const (
	subject role = iota
	operator
	delegate
	guardian
)

var (
	roleNames  = [...]string{"subject", "operator", "delegate", "guardian"}
	roleBlocks = [...]string{"subject_signature", "operator_signature", "delegate_signature", "guardian_signature"}
	// roleShapes start with the member that names the signer.
	roleShapes = [...][]check.Member{
		{{Name: "motebit_id", Form: check.Name}},
		{{Name: "operator_id", Form: check.Name}},
		{{Name: "motebit_id", Form: check.Name}, {Name: "delegation_receipt_id", Form: check.Name}},
		{{Name: "guardian_public_key", Form: check.PublicKey}},
	}
)

// A reason says who must sign, who else may, and the first mode that admits it.
type reason struct {
	name           string
	required, also role
	mode           int
}

var reasons = []reason{
	{"user_request", subject, operator, 0},
	{"self_enforcement", subject, subject, 0},
	{"retention_enforcement", operator, subject, 1},
	{"retention_enforcement_post_classification", operator, subject, 1},
	{"operator_request", operator, operator, 1},
	{"delegated_request", delegate, operator, 1},
	{"guardian_request", guardian, operator, 2},
}

// DeletionReasons lists the reasons that a certificate can give.
func DeletionReasons() []string {
	names := make([]string, len(reasons))
	for i, r := range reasons {
		names[i] = r.name
	}
	return names
}

func findReason(name string) (reason, bool) {
	i := slices.IndexFunc(reasons, func(r reason) bool { return r.name == name })
	return reasons[max(i, 0)], i >= 0
}

var (
	recordShape = []check.Member{
		{Name: "target_id", Form: check.Name},
		{Name: "sensitivity", Form: check.Name},
		{Name: "reason", Form: check.Name},
	}
	pruningShape = []check.Member{{Name: "deleted_at", Form: check.Instant}}
	flushShape   = []check.Member{
		{Name: "flushed_to", OneOf: []string{"memory_node", "expire"}},
		{Name: "memory_node_id", Form: check.Name, Optional: true},
		{Name: "flushed_at", Form: check.Instant},
	}
)

// isDeletion recognises a deletion certificate.
func isDeletion(doc canon.Doc) bool {
	kind := doc.Get("kind")
	return kind.Is(Pruning) || kind.Is(Flush) || kind.Is(horizon) || kind == nil && doc.Has("tombstone_hash")
}

// checkDeletion verifies a deletion certificate of any kind.
func checkDeletion(c *check.Run, doc canon.Doc) {
	switch kind := doc.Get("kind"); {
	case kind.Is(Pruning):
		checkRecordDeletion(c, doc, pruningShape, "deleted_at")
	case kind.Is(Flush):
		checkRecordDeletion(c, doc, flushShape, "flushed_at")
	case kind.Is(horizon):
		checkHorizon(c, doc)
	case isDeletion(doc):
		checkTombstone(c, doc)
	default:
		c.Shape(doc, []check.Member{{Name: "kind", OneOf: []string{Pruning, Flush, horizon}}})
	}
	c.NotChecked("that the data is gone, from here or from any copy: a certificate is only its signer's word")
}

func checkRecordDeletion(c *check.Run, doc canon.Doc, shape []check.Member, timeMember string) {
	if !c.Shape(doc, recordShape) || !c.Shape(doc, shape) || !knownSensitivity(c, doc, "sensitivity") {
		return
	}
	rule, ok := findReason(doc.Text("reason"))
	if !ok {
		c.Fail("unknown_reason", check.TamperedHint,
			"its reason is %.60q, not one of %s", doc.Text("reason"), strings.Join(DeletionReasons(), ", "))
		return
	}
	if !rule.checkSignersAndMode(c, doc) {
		return
	}
	at, message := doc.Int(timeMember), c.Without(doc, roleBlocks[:]...)
	key, ok := checkBlock(c, doc, rule.required, message, at)
	if ok && rule.also != rule.required && !doc.Get(roleBlocks[rule.also]).Missing() {
		c.Inside(roleBlocks[rule.also], func() {
			// Both sign the same bytes, so anyone can copy one's signature into the other's block.
			if second, ok := checkBlock(c, doc, rule.also, message, at); ok && second == key {
				c.NotProved("same_signer", "count it as one signature",
					"one key signed as both %s and %s", roleNames[rule.required], roleNames[rule.also])
			}
		})
		c.Fact("also signed",
			"by the %s, %s", roleNames[rule.also], doc.Get(roleBlocks[rule.also]).Doc().Text(roleShapes[rule.also][0].Name))
	}
	if !c.Explain {
		return
	}
	c.Fact("deleted", "%s (%s) at %s", doc.Text("target_id"), doc.Text("sensitivity"), check.Time(at))
	c.Fact("reason", "%s, signed for by the %s", rule.name, roleNames[rule.required])
	if doc.Get("flushed_to").Is("memory_node") {
		c.Fact("kept as", "the memory %s", doc.Text("memory_node_id"))
	}
	c.NotChecked("whose record it was, or that the signer holds that role: the signed text says neither")
	if c.Trust.Mode == "" && rule.mode > 0 {
		c.NotChecked("that the deployment admits this reason (pass --mode)")
	}
}

func knownSensitivity(c *check.Run, doc canon.Doc, member string) bool {
	return c.Shape(doc, []check.Member{{Name: member, OneOf: retention.Sensitivities, Optional: true}})
}

// checkSignersAndMode checks that the reason allows the signers that are present, and the caller's mode.
func (rule reason) checkSignersAndMode(c *check.Run, doc canon.Doc) bool {
	for signer, block := range roleBlocks {
		switch present := !doc.Get(block).Missing(); {
		case !present && role(signer) == rule.required:
			c.Fail("missing_signer", check.TamperedHint, "%s needs the %s's signature", rule.name, roleNames[signer])
			return false
		case present && role(signer) != rule.required && role(signer) != rule.also:
			c.Fail("forbidden_signer", check.TamperedHint, "the %s may not sign for %s", roleNames[signer], rule.name)
			return false
		}
	}
	mode := strings.ToLower(c.Trust.Mode)
	if mode != "" && slices.Index(check.DeploymentModes, mode) < rule.mode {
		c.Fail("mode_mismatch", "check that --mode names the deployment it came from",
			"%s is admitted in %s mode, not %.40q", rule.name, strings.Join(check.DeploymentModes[rule.mode:], " or "), mode)
		return false
	}
	return true
}

func checkBlock(c *check.Run, doc canon.Doc, signer role, message []byte, at int64) (sig.Key, bool) {
	block, shape := doc.Get(roleBlocks[signer]).Doc(), roleShapes[signer]
	if !c.Shape(block, shape) || !c.Only(block, "suite", "signature", shape[0].Name, shape[len(shape)-1].Name) {
		return sig.Key{}, false
	}
	s, ok := standardSignature(c, block)
	if !ok {
		return sig.Key{}, false
	}
	if signer != guardian {
		return signedBy(c, block.Text(shape[0].Name), message, s, at)
	}
	key, _ := sig.KeyFromHex(block.Get(shape[0].Name).Raw())
	_, ok = c.SignedByOne([]sig.Key{key}, message, s)
	if ok {
		bindGuardian(c, key, at)
	}
	return key, ok
}

// signedBy checks a signature whose key the caller must supply, and ties that key to id.
func signedBy(c *check.Run, id string, message []byte, s sig.Signature, at int64) (sig.Key, bool) {
	keys := c.KeysFor(id)
	if len(keys) == 0 {
		c.NoKey("pass the signer's public key with --key ID=KEY, or its identity file with --identity",
			"it carries no public key, and none was given for %.80q", id)
		return sig.Key{}, false
	}
	key, ok := c.SignedByOne(keys, message, s)
	if ok {
		c.BindName(id, key, at)
	}
	return key, ok
}

// bindGuardian needs the caller to have pinned the key, since anyone can call a key a guardian.
func bindGuardian(c *check.Run, key sig.Key, at int64) {
	t := c.Trust
	switch pinned := slices.Contains(t.GuardianKeys, key); {
	case !pinned && len(t.GuardianKeys) > 0:
		c.Fail("untrusted_key", "compare that key with the one you got from the guardian",
			"it is signed by %s, which is not a guardian that you pinned", key.DID())
	case !pinned:
		c.Bind("", key, at)
		c.NotProved("guardian_unpinned", "get the guardian's key from a source you trust and pass it with --guardian",
			"nothing shows that its signer is anyone's guardian")
	case t.Signer != "" && !key.Derives(t.Signer):
		c.Fail("wrong_signer", "check that this is the artifact you meant", "it is signed by the guardian %s, not %s", key.DID(), t.Signer)
	default:
		c.Signer = key.DID()
		c.SignerID = c.Signer
		c.Fact("signed by", "%s, a guardian that you trust", c.Signer)
	}
}
