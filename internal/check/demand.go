package check

import (
	"iter"
	"slices"
	"strings"
)

// An Option is a set of the options that only some kinds read.
type Option uint32

// Each stands for the field of Options with that name.
const (
	OptIdentities Option = 1 << iota // every signed artifact meets it, so only an unsigned kind lists it
	OptHead
	OptCheckpoint
	OptAgeIdentity
	OptWitnesses
	OptFleet
	OptVerdict
	OptGrant
	OptSubject
	OptAudience
	OptContent
	OptArtifactType
	OptMode
	OptHardware // Roots, BundleID, RPID and ApplicationID
	OptOwners
	OptAgent
	OptAction
	OptChain
	OptStream
	OptSecret
	OptBlockHash
)

// CodeUnmet is the code of a demand that no artifact of an input reads.
const CodeUnmet = "nothing_to_hold"

// A demand is an option that only some kinds are checked against. Were it
// ignored for the rest, a sender could escape it by sending another kind.
type demand struct {
	option Option
	flag   string
	given  bool
}

// demands lists those that the caller has made.
func (o *Options) demands() []demand {
	subject := OptSubject
	if o.Grant != nil {
		subject |= OptGrant // whatever reads the grant compares it with the subject
	}
	all := []demand{
		{OptIdentities, "identity", len(o.Identities) > 0},
		{OptHead, "head", o.Head != ""},
		{OptCheckpoint, "checkpoint", o.Checkpoint != nil},
		{OptAgeIdentity, "age-identity", o.AgeIdentity != nil},
		{OptWitnesses, "witness", len(o.Witnesses) > 0},
		{OptFleet, "fleet", o.Fleet != ""},
		{OptVerdict, "expect-verdict", o.Verdict != ""},
		{OptGrant, "grant", o.Grant != nil},
		{subject, "subject", o.Subject != nil},
		{OptAudience, "audience", o.Audience != ""},
		{OptContent, "content", o.Content != "" || o.ContentFS != nil},
		{OptArtifactType, "expect", o.ArtifactType != ""},
		{OptMode, "mode", o.Mode != ""},
		{OptHardware, "roots", o.Roots != nil},
		{OptHardware, "bundle-id", o.BundleID != ""},
		{OptHardware, "rp-id", o.RPID != ""},
		{OptHardware, "android-attestation-application-id", o.ApplicationID != nil},
		{OptOwners, "owner", o.Owners != nil},
		{OptAgent, "agent", o.Agent != ""},
		{OptAction, "action", o.Action != ""},
		{OptChain, "chain", o.Chain != 0},
		{OptStream, "stream", o.Stream != ""},
		{OptSecret, "secret-file", o.Secret != nil},
		{OptBlockHash, "block-hash", o.BlockHash != ""},
	}
	return slices.DeleteFunc(all, func(d demand) bool { return !d.given })
}

// Enforce fails an input that passes although no artifact in it was checked
// against a demand. A lone artifact takes the failure itself; after many, it is
// one more result.
func Enforce(o *Options, kinds []Kind, results iter.Seq[Result]) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		unmet, count := o.demands(), 0
		var first Result // kept back until it is known whether it is alone
		firstKept := false
		for r := range results {
			count++
			if firstKept && !yield(first) {
				return
			}
			if len(unmet) > 0 {
				unmet = stillUnmet(unmet, r, kinds)
			}
			firstKept = count == 1 && len(unmet) > 0
			if firstKept {
				first = r
			} else if !yield(r) {
				return
			}
		}
		if len(unmet) == 0 {
			return
		}
		refusal := Result{Source: "--" + unmet[0].flag, Type: "unknown"}
		if firstKept {
			refusal = first
		}
		refusal.Status, refusal.Valid, refusal.Unproven = Invalid, false, nil
		for _, d := range unmet {
			refusal.Errors = append(refusal.Errors, d.problem(kinds))
		}
		yield(refusal)
	}
}

// stillUnmet takes a copy of the result, so that one without demands stays off the heap.
func stillUnmet(unmet []demand, r Result, kinds []Kind) []demand {
	return slices.DeleteFunc(unmet, func(d demand) bool { return d.settledBy(&r, kinds) })
}

// settledBy is true if r was checked against the demand, or fails the input anyway.
func (d demand) settledBy(r *Result, kinds []Kind) bool {
	if !r.Valid || d.option == OptIdentities && r.Signer != "" {
		return true
	}
	for i := range kinds {
		if kinds[i].Reads&d.option != 0 && string(kinds[i].Type) == r.Type {
			return true
		}
	}
	return false
}

func (d demand) problem(kinds []Kind) Problem {
	var types []string
	for i := range kinds {
		if kinds[i].Reads&d.option != 0 {
			types = append(types, string(kinds[i].Type))
		}
	}
	readers := "the type " + strings.Join(types, " or ")
	if d.option == OptIdentities {
		readers = "a signed artifact"
	}
	return Problem{
		Code:    CodeUnmet,
		Message: "--" + d.flag + " applies only to " + readers + ", and there is none here",
		Hint:    "check that this is the file you meant, or leave the flag out",
	}
}

// requireSigner refuses an unsigned artifact if the caller named a signer. Bind
// and BindForeign compare the signer of every other.
func (c *Run) requireSigner() {
	t := c.Trust
	switch {
	case c.Failed():
	case t.Signer != "" && c.SignerID == "":
		c.Fail("wrong_signer", "check it without --signer", "this %s is not tied to any id, so not to %s", c.Type, t.Signer)
	case len(t.Pins) > 0 && c.Signer == "":
		c.Fail("untrusted_key", "check it without --key", "this %s is not signed, so not by a trusted key", c.Type)
	case t.Pinned && c.Signer == "" && c.Type != string(TypeAuditChain):
		// Motebit keeps that chain beside the receipts that the identity file is for.
		c.refuseIdentity()
	}
}

func (c *Run) refuseIdentity() {
	c.Fail("wrong_identity", "check it without --identity", "no identity file can speak for this %s", c.Type)
}

// Expected refuses an artifact whose type is not the one that the caller expects.
// Whatever is signed by a key that the caller names is a signed document.
func (c *Run) Expected(found Type) bool {
	switch want := Type(c.Trust.Expect); {
	case want == "" || want == found:
		return true
	case want != TypeSignedDocument:
		c.Fail("type_mismatch", "check that this is the file you meant", "its type is %s, not %s", found, want)
	case len(c.Trust.Pins) == 0 && !c.Trust.Pinned:
		c.NoKey("pass the signer's public key with --key, or leave --expect out", "a %s is checked only under a key that you name", want)
	default:
		return true
	}
	return false
}
