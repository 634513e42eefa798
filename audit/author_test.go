package audit_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
)

func TestAProofOfAnApprovalThatTheOwnerDidNotSignIsUnproven(t *testing.T) {
	w := newWorld(t)
	asked := w.ask("", "deploy", `{}`)
	draft := got(got(w.gate.View(w.Context())).Draft(asked.Approval, "approved", "", w.now()))
	draft.ID = w.owner.file.ID
	own := got(draft.Sign(w.agent.key))
	w.answer(asked, "approved", "")
	honest := w.prove(asked.Index+1, nil)
	w.grant("g", "pay", 5)
	w.rotate(&w.owner, "")
	for index := range w.checkpoint().Size {
		expect(t, judge(w.prove(index, nil), chit.Options{}), chit.Verified, "")
	}
	expect(t, judge(withDocument(honest, own, w.agent.key), chit.Options{}), chit.Unproven, "author_unproven")
}

// withDocument is a proof as a dishonest agent would make it: of a log whose one entry holds another document.
func withDocument(honest, document []byte, agent ed25519.PrivateKey) []byte {
	p := parts(honest)
	var extra, entry map[string]jsontext.Value
	must(json.Unmarshal(p.ExtraData, &extra))
	must(json.Unmarshal(extra["entry"], &entry))
	entry["data"] = fmt.Appendf(nil, `{"document":%s}`, document)
	delete(entry, "hash")
	hashed := jsontext.Value(got(json.Marshal(entry)))
	must(hashed.Canonicalize())
	sum := sha256.Sum256(hashed)
	entry["hash"] = got(json.Marshal(hex.EncodeToString(sum[:])))
	extra["entry"] = got(json.Marshal(entry))
	c := got(audit.ParseCheckpoint(p.Checkpoint))
	c.Note = fmt.Appendf(nil, "%s\n1\n%s\n\n", c.Origin, tlog.RecordHash(sum[:]))
	p.ExtraData, p.Index, p.Hashes, p.Checkpoint = got(json.Marshal(extra)), 0, nil, resign(c, agent)
	return p.Marshal()
}
