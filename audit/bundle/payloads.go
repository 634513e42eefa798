package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"filippo.io/age"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/split"
)

// maxPayloadLine allows for a value of the largest size with every byte escaped once more.
const maxPayloadLine = 2*canon.MaxSize + 1<<10

// A payloadCheck reads a bundle's payloads in step with its log. Without the auditor's key it does nothing.
type payloadCheck struct {
	present bool
	file    fs.File
	lines   *bufio.Scanner
	next    *payload.Payload
	// found holds problems back until the log itself has proved valid.
	found   check.Run
	auditor facts.Auditor
	disclosed
}

// disclosed counts what was checked.
type disclosed struct {
	Arguments int `json:"arguments"`
	Results   int `json:"results"`
	// Withheld counts the calls whose arguments are not in the bundle.
	Withheld int `json:"withheld"`
	Redacted int `json:"redacted"`
	// Unjudged counts the disclosed calls with a fact that cannot be judged offline.
	Unjudged int `json:"unjudged"`
}

func openPayloads(c *check.Run, b *archive) *payloadCheck {
	d := &payloadCheck{present: slices.Contains(b.names, payloadsFile)}
	if c.Trust.AgeIdentity == nil {
		return d
	}
	keys, err := age.ParseIdentities(bytes.NewReader(c.Trust.AgeIdentity))
	if err != nil { // its text could quote the key
		c.Fail(check.CodeUnreadable, "pass a file that age-keygen wrote, without a passphrase", "--age-identity: it holds no age identity")
	}
	if err != nil || !d.present {
		return d
	}
	d.file, err = b.Open(payloadsFile)
	if err != nil {
		c.Fail("payload_invalid", check.TamperedHint, "%s: %v", payloadsFile, err)
		return d
	}
	plain, err := age.Decrypt(d.file, keys...)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		c.Fail(check.CodeUnreadable, "pass the identity whose public key you gave the owner",
			"its payloads are not encrypted to --age-identity")
	} else if err != nil {
		c.Fail("payload_invalid", check.TamperedHint, "%s: %v", payloadsFile, err)
	} else {
		d.lines = split.Scanner(plain, maxPayloadLine)
		d.advance()
	}
	return d
}

func (d *payloadCheck) close() {
	if d.file != nil {
		_ = d.file.Close()
	}
}

func (d *payloadCheck) advance() {
	d.next = nil
	more := d.lines.Scan()
	err := d.lines.Err()
	if more && err == nil {
		d.next = new(payload.Payload)
		if json.Unmarshal(d.lines.Bytes(), d.next, json.RejectUnknownMembers(true)) != nil ||
			*d.next != (payload.Payload{Index: d.next.Index, Salt: d.next.Salt, Value: d.next.Value}) {
			err = errors.New("a line is not an index, a salt and a value")
		}
	}
	if err != nil {
		d.next = nil
		d.found.Fail("payload_invalid", check.TamperedHint, "%s: %v", payloadsFile, err)
	}
}

func (d *payloadCheck) take(r *audit.Entry, s *governance.State) {
	p := d.next
	if p == nil || p.Index != r.Index || d.found.Failed() {
		if r.Call != nil {
			d.Withheld++
		}
		return
	}
	if r.StoredHash != "" {
		d.Redacted++
	}
	switch {
	case p.Hash() != r.PayloadHash():
		d.refuse(r, "payload_mismatch", check.TamperedHint, "what is disclosed for it does not give the hash that it records")
	case r.Call == nil:
		d.Results++
	default:
		d.Arguments++
		d.recordFinding(r, d.auditor.Compare(s, &r.Call.Facts, p.Value, r.StoredHash != ""))
	}
	d.advance()
}

func (d *payloadCheck) recordFinding(r *audit.Entry, f facts.Finding) {
	switch {
	case f.False != "":
		d.refuse(r, "facts_false", logfile.ForgeryHint, f.False)
	case f.Doubtful != "":
		d.found.NotProved("facts_doubtful", "read that payload, and ask the owner about it", "entry %d: %s", r.Index, f.Doubtful)
	case f.Unjudged:
		d.Unjudged++
	}
}

func (d *payloadCheck) refuse(r *audit.Entry, code, hint, why string) {
	d.found.Fail(code, hint, "entry %d: %s", r.Index, why)
	d.found.Chain = new(check.Span)
	d.found.Break(int(r.Index))
}

func (d *payloadCheck) finish(c *check.Run) {
	switch {
	case d.lines != nil:
	case d.present:
		c.NotChecked("the payloads that it discloses, which only the auditor's key opens (--age-identity)")
		return
	case c.Trust.AgeIdentity != nil:
		c.NotProved("nothing_disclosed", "ask the owner to export it with --disclose",
			"you gave a key for payloads, and the bundle holds none")
		return
	default:
		return
	}
	if d.next != nil && !d.found.Failed() {
		d.found.Fail("payload_invalid", check.TamperedHint, "a payload for entry %d is out of order, or the log has no such entry",
			d.next.Index)
	}
	c.Adopt("", &d.found.Result)
	if d.found.Chain != nil {
		c.Break(*d.found.Chain.BrokenAt)
	}
	c.Detail("disclosed", d.disclosed)
	c.Fact("disclosed", "the arguments of %d calls and %d results, which match their hashes and the recorded facts", d.Arguments, d.Results)
	note := func(count int, format string) {
		if count > 0 {
			c.NotChecked(fmt.Sprintf(format, count))
		}
	}
	note(d.Withheld, "the facts of the %d calls whose arguments are not disclosed")
	note(d.Unjudged, "all the facts of %d disclosed calls: some depend on the gate's disk or on a secret that was taken out")
	note(d.Redacted, "that %d payloads, stored with secrets taken out, are otherwise what was sent")
	c.NotChecked("where links on the gate's disk led, or whom a pseudonym stands for beyond that one counterparty keeps one")
}
