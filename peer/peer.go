// Package peer verifies the receipts of other tools that gate or record an agent:
// Agent Receipts, Pipelock and ACTA. Package chit imports it, and is the way to call it.
//
// None of these formats ties a key to an id, so nothing is verified without a key
// that the caller trusts. Nor is a chain whose end may have been cut off.
package peer

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// The kinds of artifact that this package verifies.
func init() {
	check.Register([]check.Kind{
		{
			Type: "agent-receipt", Summary: "one action, in the Agent Receipts format",
			Members: []string{"credentialSubject"}, Match: isAgentReceipt, Check: checkAgentReceipt,
		},
		{
			Type: check.TypeAgentReceiptChain, Summary: "chains of those, as lines, an array or a SQLite store",
			Members: []string{"credentialSubject"}, Match: isAgentReceipt, Check: checkAgentEntry, Chain: newAgentChains,
			ArrayOnly: true, LinesToo: true, Reads: check.OptHead,
		},
		{
			Type: "pipelock-receipt", Summary: "one action that Pipelock allowed or blocked",
			Members: []string{"action_record", "signer_key"}, Check: checkPipelockReceipt,
		},
		{
			Type: "pipelock-evidence", Summary: "one of Pipelock's evidence receipts",
			Members: []string{"record_type", "payload_kind"}, Check: checkPipelockEvidence,
		},
		{
			Type: "pipelock-recorder", Summary: "Pipelock's flight recorder, with the receipts in it",
			Members: []string{"v", "seq", "detail", "prev_hash", "hash"}, Check: checkRecorderEntry, Chain: newRecorder,
			Reads: check.OptHead,
		},
		{
			Type: "acta-receipt", Summary: "one ACTA decision receipt, as protect-mcp writes",
			Members: []string{"signature"}, Match: isACTA, Check: checkACTA,
		},
		{
			Type: "acta-chain", Summary: "a log of those",
			Members: []string{"signature"}, Match: isACTA, Check: checkACTAEntry, Chain: newACTAChain,
			ArrayOnly: true, LinesToo: true, Reads: check.OptHead,
		},
	})
}

// A hash is a SHA-256 digest.
type hash = [32]byte

const pinHint = "get the signer's public key from a source you trust, and pass it with --key"

// bind is Run.Bind for formats whose keys are tied to no id, so that only the caller's word counts.
func bind(c *check.Run, id string, key sig.Key, at int64) {
	t, before := c.Trust, len(c.Unproven)
	binding := c.Bind(id, key, at)
	if binding == check.Sovereign && len(t.Pins) == 0 && t.Signer == "" && !t.Pinned && len(c.Unproven) == before {
		c.NotProved("key_unpinned", pinHint, "it names its own key, so anyone could have signed it")
	}
}

// noKey is the verdict on what carries no key when the caller offers none for it.
func noKey(c *check.Run, id string) {
	if len(c.Trust.Pins) > 0 || c.Trust.Pinned {
		c.Fail("untrusted_key", "pass the key without an id, or as ID=KEY with this id", "none of the keys you trust is for %.80q", id)
		return
	}
	c.NotProved("no_key", pinHint, "it carries no key and none was given, so its signature is not checked")
}

// checkSignature verifies a signature under the keys that the caller offers for id.
func checkSignature(c *check.Run, id string, message []byte, s sig.Signature, at int64) {
	keys := c.KeysFor(id)
	if len(keys) == 0 {
		// A kid may name one key of an id, after a #. A JWKS file pins that key for the id.
		id, _, _ = strings.Cut(id, "#")
		keys = c.KeysFor(id)
	}
	if len(keys) == 0 {
		noKey(c, id)
	} else if key, ok := c.SignedByOne(keys, message, s); ok {
		bind(c, id, key, at)
	}
}

// onlyKnown leaves a document unproven if it has further members outside its signature. These formats still grow.
func onlyKnown(c *check.Run, doc canon.Doc, known ...string) {
	for name := range doc.Members() {
		if !slices.ContainsFunc(known, name.Is) {
			c.NotProved("unsigned_member", "do not rely on that member", "its member %.60s is outside the signature", name)
		}
	}
}

func unknownVersion(c *check.Run, what string, version canon.Value) {
	c.Fail(check.CodeUnrecognised, check.NewerHint, "its %s is %.60s, which chit does not read", what, version)
}

// prefixedHash reads 64 lower-case hex digits after a prefix.
func prefixedHash(v canon.Value, prefix string) (h hash, ok bool) {
	digits, ok := bytes.CutPrefix(v.Raw(), []byte(prefix))
	return h, ok && sig.DecodeHex(h[:], digits)
}

// adopt takes over an entry's problems and its signer, and reports whether the chain can go on to its link.
func adopt(c *check.Run, entry *check.Entry) bool {
	if c.Failed() {
		return false
	}
	index := c.Chain.Entries
	// What holds of every entry is said once.
	entry.Unproven = slices.DeleteFunc(entry.Unproven, func(p check.Problem) bool { return isDoubted(c, p.Code) })
	if len(entry.Errors)+len(entry.Unproven) > 0 {
		c.Adopt(fmt.Sprintf("entries[%d]", index), &entry.Result)
	}
	if c.Signer == "" {
		c.Signer, c.SignerID = entry.Signer, entry.SignerID
	}
	if c.Failed() {
		c.Break(index)
	}
	return !c.Failed()
}

func isDoubted(c *check.Run, code string) bool {
	return slices.ContainsFunc(c.Unproven, func(p check.Problem) bool { return p.Code == code })
}

// doubt is Run.NotProved, once for each code.
func doubt(c *check.Run, code, hint, format string, args ...any) {
	if !isDoubted(c, code) {
		c.NotProved(code, hint, format, args...)
	}
}

// breakHere fails a chain at the entry that is being added.
func breakHere(c *check.Run, code, what string) {
	c.Fail(code, "entries before it are still linked; compare with another copy", "entry %d %s", c.Chain.Entries, what)
	c.Break(c.Chain.Entries)
}

func startMissing(c *check.Run) {
	doubt(c, "start_missing", "check it together with the entries before it, in one file",
		"entry %d follows one that is not here", c.Chain.Entries)
}

// endsAtHead reports whether the caller pinned the end of a chain there.
func endsAtHead(c *check.Run, end hash) bool {
	head, ok := c.Trust.HeadHash()
	return ok && head == end
}

// checkEnd judges the end of one chain. Closed means that a signed entry says that it ends there.
func checkEnd(c *check.Run, end hash, closed bool) {
	c.Chain.Head = hex.EncodeToString(end[:])
	switch {
	case endsAtHead(c, end):
	case c.Trust.Head != "":
		failHead(c)
	case !closed:
		endUnproven(c)
	}
}

func failHead(c *check.Run) {
	c.Fail("head_mismatch", "compare with another copy", "its entries link up, but do not end at the head that you gave")
}

func endUnproven(c *check.Run) {
	doubt(c, "head_unpinned", "pass the last hash, from a source you trust, with --head",
		"nothing signed marks its end, so later entries may have been cut off")
}
