package peer

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const genesis = "genesis"

var recorderShape = []check.Member{
	{Name: "event_kind", Form: check.Text, Optional: true},
	{Name: "hash", Form: check.Digest},
	{Name: "prev_hash", Form: check.Name},
	{Name: "raw_ref", Form: check.Text, Optional: true},
	{Name: "seq", Form: check.Count},
	{Name: "session_id", Form: check.Text},
	{Name: "summary", Form: check.Text, Optional: true},
	{Name: "trace_id", Form: check.Text, Optional: true},
	{Name: "transport", Form: check.Text, Optional: true},
	{Name: "ts", Form: check.Name},
	{Name: "type", Form: check.Name},
}

// A recorderEntry is what the flight recorder's chain needs to know of one line.
type recorderEntry struct {
	seq      int64
	hash     hash
	previous string
	// key signed the receipt in it, if signed is true.
	key    sig.Key
	at     int64
	signed bool
	action *actionLink
	// checkpoint is a signature over previous.
	checkpoint *sig.Signature
}

// An actionLink is an action receipt's place in the chain of receipts, which runs inside the recorder's own.
type actionLink struct {
	seq            int64
	hash           hash
	previous       string
	starts, closes bool
	// from is the key that this receipt's key takes over from, if it says so.
	from string
}

func checkRecorderEntry(c *check.Run, doc canon.Doc) {
	if v := doc.Int("v"); v != 1 && v != 2 && doc.Has("v") {
		unknownVersion(c, "version", doc.Get("v"))
		return
	}
	if !c.Shape(doc, recorderShape) {
		return
	}
	detail, text := doc.Get("detail").Doc(), goMember(c.Raw, "detail")
	e := &recorderEntry{seq: doc.Int("seq"), previous: doc.Text("prev_hash")}
	e.hash, _ = prefixedHash(doc.Get("hash"), "")
	if recorderHash(c, doc, text) != e.hash {
		if isSorted(bytes.TrimSpace(c.Raw), doc) {
			failSorted(c)
		} else {
			c.Fail("entry_edited", check.TamperedHint, "it does not give its own hash")
		}
		return
	}
	c.Link = e
	known := []string{"v", "seq", "ts", "session_id", "trace_id", "type", "transport", "summary", "detail", "raw_ref", "prev_hash", "hash"}
	if doc.Int("v") == 2 {
		known = append(known, "event_kind")
	}
	onlyKnown(c, doc, known...)
	c.Inside("detail", func() { e.readDetail(c, doc.Text("type"), detail, text) })
}

func (e *recorderEntry) readDetail(c *check.Run, kind string, detail canon.Doc, text []byte) {
	switch kind {
	case "action_receipt":
		e.key, e.at, e.signed = verifyAction(c, detail, text)
		if e.signed {
			e.action = readActionLink(c, detail.Get("action_record").Doc(), text)
		}
	case "evidence_receipt":
		e.key, e.at, e.signed = verifyEvidence(c, detail)
	case "checkpoint":
		if detail.Text("signature") == "" {
			return
		}
		if s, ok := c.Hex(detail, "signature"); ok {
			e.checkpoint = &s
		}
	}
}

func recorderHash(c *check.Run, doc canon.Doc, detail []byte) hash {
	at, _ := time.Parse(time.RFC3339Nano, doc.Text("ts")) // any other text then gives the wrong hash
	text := fmt.Appendf(c.Scratch[:0], "%d\x00%d\x00", doc.Int("v"), doc.Int("seq"))
	text = at.UTC().AppendFormat(text, time.RFC3339Nano)
	for _, name := range []string{"session_id", "trace_id", "type", "event_kind", "transport", "summary", "detail", "raw_ref", "prev_hash"} {
		switch {
		case name == "event_kind" && doc.Int("v") == 1:
		case name == "detail":
			text = append(append(text, 0), detail...)
		default:
			text = doc.Get(name).AppendUTF8(append(text, 0))
			if bytes.Contains(doc.Get(name), []byte(`\u0000`)) && strings.Contains(doc.Text(name), "\x00") {
				c.NotProved("fields_ambiguous", "", "its %s holds a zero byte, so text could move between its members unseen", name)
			}
		}
	}
	c.Scratch = text
	return sha256.Sum256(text)
}

func readActionLink(c *check.Run, record canon.Doc, text []byte) *actionLink {
	control := record.Get("session_control").Doc()
	a := &actionLink{
		seq: record.Int("chain_seq"), hash: sha256.Sum256(text), previous: record.Text("chain_prev_hash"),
		closes: control.Get("kind").Is("session_close"), from: record.Get("key_transition").Doc().Text("prior_signer_key"),
	}
	a.starts = a.previous == genesis || strings.HasPrefix(a.previous, "g1:")
	open := control.Get("open").Doc()
	if a.starts && a.previous != genesis && (a.previous != sessionGenesis(open) || a.previous != open.Text("genesis_hash")) {
		c.Fail("wrong_genesis", check.TamperedHint, "its first link is not the hash of the session that it opens")
	}
	return a
}

// sessionGenesis is the first link of a chain that starts by opening a session.
func sessionGenesis(open canon.Doc) string {
	var text []byte
	add := func(field []byte) { text = append(binary.BigEndian.AppendUint64(text, uint64(len(field))), field...) }
	add([]byte("pipelock.receipt.session_open.v1"))
	for _, name := range []string{"run_nonce", "open_nonce", "recorder_session", "policy_hash", "signer_key_epoch"} {
		add([]byte(open.Text(name)))
	}
	add(binary.BigEndian.AppendUint64(nil, uint64(open.Int("heartbeat_seconds"))))
	rest := []string{"genesis_anchor_head", "genesis_anchor_log", "posture_capsule_sha256", "containment_nonce", "contained_uid"}
	for _, name := range rest {
		add([]byte(open.Text(name)))
	}
	return fmt.Sprintf("g1:%x", sha256.Sum256(text))
}
