package audit

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/sig"
)

// isInclusionProof recognises a C2SP tlog-proof.
func isInclusionProof(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte(cosign.ProofHeader))
}

// isConsistencyProof recognises what ProveGrowth writes, of any version.
func isConsistencyProof(doc canon.Doc) bool {
	return strings.HasPrefix(doc.Text("spec"), "chit/consistency-proof@")
}

func readProof(c *check.Run, text []byte, spec string) *proof {
	p := new(proof)
	err := canon.Unmarshal(text, p, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	switch inclusion := spec == inclusionSpec; {
	case p.Spec != spec && strings.HasPrefix(p.Spec, spec[:strings.IndexByte(spec, '@')+1]):
		c.Fail(check.CodeUnrecognised, check.NewerHint, "it holds a %.60s, not a %s", p.Spec, spec)
	case len(text) == 0:
		c.Fail(check.CodeUnrecognised, "check it with the tools of the log that it is from", "it is a tlog-proof, but not of an entry of chit's")
	case p.Spec != spec:
		c.Fail("malformed", "if a later version of chit wrote it, use that version", "it does not hold a %s", spec)
	case err != nil:
		c.Fail("malformed", check.TamperedHint, "%v", err)
	case inclusion != (p.Entry != nil) || inclusion != (p.Checkpoint == "") || p.Earlier == "" && (!inclusion || p.Consistency != nil):
		c.Fail("malformed", check.TamperedHint, "its members are not those of a %s", spec)
	default:
		return p
	}
	return nil
}

// checkInclusion verifies what ProveEntry writes.
func checkInclusion(c *check.Run, text []byte) {
	t, err := cosign.ParseProof(cosign.Tidy(text))
	if err != nil {
		c.Fail("malformed", check.TamperedHint, "%v", err)
		return
	}
	p := readProof(c, t.Extra, inclusionSpec)
	if p == nil {
		return
	}
	e, err := ParseEntry(p.Entry, t.Index)
	if err != nil || e.signed {
		c.Fail("entry_edited", check.TamperedHint, "its entry is not as a gate wrote it: %v",
			cmp.Or(err, errors.New("it has a member that no hash covers")))
		return
	}
	p.Checkpoint = string(t.Checkpoint)
	a, now := p.check(c)
	if now == nil {
		return
	}
	if tlog.CheckRecord(t.Path, now.Size, now.Root, t.Index, logfile.Leaf(e.hash)) != nil {
		c.Fail("not_included", check.TamperedHint, "its path does not lead from the entry, at index %d, to the checkpoint's root", t.Index)
		return
	}
	c.Detail("index", t.Index)
	c.Detail("entry", p.Entry)
	c.Fact("entry", "%d: %s, id %s, at %s", t.Index, e.Type, e.ID, check.Time(e.time))
	if call := e.Call; call != nil {
		c.Fact("decision", "%s %s, at %s (%s)", call.Decision, call.Tool, call.Risk, call.Reason)
		c.Fact("arguments", "hash %s", call.ArgsHash)
		if call.Amount > 0 {
			c.Fact("amount", "%s", money.Dollars(call.Amount))
		}
	}
	checkAuthor(c, a, e)
	c.NotChecked("that the entry followed the policy, that its facts are true, or what any other entry says")
}

// checkAuthor keeps an entry that the agent made up from passing for the owner's.
func checkAuthor(c *check.Run, a *agentCert, e *Entry) {
	switch e.Type {
	case governance.EventApproval, governance.EventCommand:
		signer := canon.Value(e.Document).Doc().Text("public_key") // ParseEntry has checked its signature against this key
		isSigner := func(w identity.Window) bool { return strings.EqualFold(hex.EncodeToString(w.Key[:]), signer) }
		if slices.ContainsFunc(a.Owner.Windows(), isSigner) {
			c.Fact(string(e.Type), "signed by a key of the owner's")
		} else {
			c.NotProved("author_unproven", "replay a bundle, which holds the policy and its approvers",
				"the %s in it is not signed by the owner, and a proof cannot show who else may sign one", e.Type)
		}
	case governance.EventGovernance, governance.EventToken, governance.EventRevocation:
		c.NotChecked("that the owner signed the document in the entry: a proof shows only that the agent recorded it")
	}
}

// checkConsistency verifies what ProveGrowth writes.
func checkConsistency(c *check.Run, doc canon.Doc) {
	p := readProof(c, doc.Value(), consistencySpec)
	if p == nil {
		return
	}
	_, now := p.check(c)
	if now != nil {
		c.NotChecked("what the entries say, or that the gate showed no other continuation to someone else")
	}
}

// check follows the keys from the owner to the checkpoint, which it gives unless they fail.
func (p *proof) check(c *check.Run) (a *agentCert, now *Checkpoint) {
	c.Inside("appointment", func() { a = readAgentCert(c, p.AgentCert.Doc()) })
	if a == nil {
		return nil, nil
	}
	now, err := ParseCheckpoint([]byte(p.Checkpoint))
	if err == nil && (now.Origin != a.Log || !now.SignedBy(a.AgentKey())) {
		err = errors.New("it is not signed by the key that the owner appointed for that log")
	}
	if err != nil {
		c.Fail("checkpoint_invalid", check.TamperedHint, "its checkpoint: %v", err)
		return nil, nil
	}
	// The owner is tied to a proof exactly as to a log.
	v, windows := newVerifier(c), a.Owner.Windows()
	v.state.Governance, v.last, v.ownerUnproven = &governance.Verified{Owner: a.Owner}, a.AppointedAt, windows[len(windows)-1].NotProved
	c.Chain = nil
	v.bindOwner()
	c.Fact("agent", "%s, with key %s, appointed at %s", a.AgentID, a.AgentKey().DID(), check.Time(a.AppointedAt))
	c.Fact("log", "%s, at %d entries", now.Origin, now.Size)
	c.Detail("origin", now.Origin)
	c.Detail("size", now.Size)
	c.Detail("root", now.Root.String())
	c.Detail("agent_id", a.AgentID)
	c.Detail("agent_key", a.AgentKey().DID())
	c.Detail("appointed_at", a.AppointedAt)
	covered := []*Checkpoint{now}
	if earlier := p.checkGrowth(c, a, now); earlier != nil {
		covered = append(covered, earlier)
	}
	for _, given := range v.pins {
		if !slices.ContainsFunc(covered, given.sameTree) {
			c.Fail("other_checkpoint", "ask for a proof made with `chit audit prove --since` and your checkpoint",
				"it does not show that the log extends the checkpoint that you gave, of %d entries", given.Size)
		} else if !slices.ContainsFunc(a.AgentKeys, given.SignedBy) {
			unknownKey(c, "the checkpoint that you gave")
		}
	}
	checkKeyIsCurrent(c, a)
	if c.Failed() {
		return nil, nil
	}
	return a, now
}

func (c *Checkpoint) sameTree(other *Checkpoint) bool { return c.head() == other.head() }

const retiredHint = "ask for a new proof, or for a bundle; whoever holds a retired key can make a proof of anything"

// unknownKey is for a checkpoint by an unknown key, which is what the holder of a retired key would be extending.
func unknownKey(c *check.Run, checkpoint string) {
	c.NotProved("key_retired", retiredHint, "%s is signed by none of the agent's keys in the appointment, so it may be by a later one",
		checkpoint)
}

func (p *proof) checkGrowth(c *check.Run, a *agentCert, now *Checkpoint) *Checkpoint {
	if p.Earlier == "" {
		return nil
	}
	earlier, err := ParseCheckpoint([]byte(p.Earlier))
	switch {
	case err != nil:
		c.Fail("checkpoint_invalid", check.TamperedHint, "its earlier checkpoint: %v", err)
		return nil
	case earlier.Origin != now.Origin || tlog.CheckTree(p.Consistency, now.Size, now.Root, earlier.Size, earlier.Root) != nil:
		c.Fail("not_consistent", check.TamperedHint, "its hashes do not lead from the earlier checkpoint to the later")
		return nil
	case !slices.ContainsFunc(a.AgentKeys, earlier.SignedBy):
		unknownKey(c, "its earlier checkpoint")
	}
	c.Detail("earlier_size", earlier.Size)
	c.Detail("earlier_root", earlier.Root.String())
	c.Fact("extends", "the first %d entries, with root %s", earlier.Size, earlier.Root)
	if c.Trust.Checkpoint == nil {
		c.NotChecked("that the earlier checkpoint is the one that you hold (--checkpoint)")
	}
	return earlier
}

// checkKeyIsCurrent looks for a sign that the agent's certificate is out of date. None can come
// from the proof: a retired key signs the same bytes as it did while current.
func checkKeyIsCurrent(c *check.Run, a *agentCert) {
	c.RequireCurrentKey(a.ID, sig.Key(a.Key))
	agent, others := c.Trust.History(a.AgentID), false
	for h := range c.Trust.NamedHistories() {
		others = others || h != agent && h != c.Trust.History(a.ID)
	}
	switch {
	case agent != nil && !slices.Contains(a.AgentKeys, identity.Key(agent.Windows[len(agent.Windows)-1].Key)):
		c.NotProved("key_retired", retiredHint, "the agent's key that signed it has since been retired")
	case agent == nil && others:
		c.NotProved("key_retired", retiredHint, "its agent, %.80s, is not one whose identity file you gave, and may have been replaced",
			a.AgentID)
	}
	confirmed := agent != nil && agent.Named && agent.Windows[len(agent.Windows)-1].Key == sig.Key(a.AgentKey())
	c.Detail("agent_key_confirmed", confirmed)
	if !confirmed {
		c.NotChecked("that the agent's key is still in office: " +
			"a retired key can sign a proof of anything (pass the current identity files of owner and agent with --identity)")
	}
}
