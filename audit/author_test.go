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
	"github.com/chit/chit/audit/internal/audittest"
	"github.com/chit/chit/internal/must"
)

func TestAProofOfAnApprovalThatTheOwnerDidNotSignIsUnproven(t *testing.T) {
	h := audittest.New(t)
	asked := h.Ask("", "deploy", `{}`)
	draft := must.Get(must.Get(h.Gate().View(h.T.Context())).Draft(asked.Approval, "approved", "", h.Now()))
	draft.ID = h.Owner.File.ID
	own := must.Get(draft.Sign(h.Agent.Key))
	h.Answer(asked, "approved", "")
	honest := prove(h, asked.Index+1, nil)
	h.GrantAs("g", "pay", 5)
	h.Rotate(h.Owner, "")
	for index := range h.Checkpoint().Size {
		audittest.Expect(t, verify(prove(h, index, nil), chit.Options{}), chit.Verified, "")
	}
	audittest.Expect(t, verify(withDocument(t, honest, own, h.Agent.Key.PrivateKey), chit.Options{}), chit.Unproven, "author_unproven")
}

// withDocument is a proof as a dishonest agent would make it: of a log whose one entry holds another document.
func withDocument(t *testing.T, honest, document []byte, agent ed25519.PrivateKey) []byte {
	p := parts(honest)
	var extra, entry map[string]jsontext.Value
	must.Do(t, json.Unmarshal(p.ExtraData, &extra))
	must.Do(t, json.Unmarshal(extra["entry"], &entry))
	entry["data"] = fmt.Appendf(nil, `{"document":%s}`, document)
	delete(entry, "hash")
	hashed := jsontext.Value(must.Get(json.Marshal(entry)))
	must.Do(t, hashed.Canonicalize())
	sum := sha256.Sum256(hashed)
	entry["hash"] = must.Get(json.Marshal(hex.EncodeToString(sum[:])))
	extra["entry"] = must.Get(json.Marshal(entry))
	c := must.Get(audit.ParseCheckpoint(p.Checkpoint))
	c.Note = fmt.Appendf(nil, "%s\n1\n%s\n\n", c.Origin, tlog.RecordHash(sum[:]))
	p.ExtraData, p.Index, p.Hashes, p.Checkpoint = must.Get(json.Marshal(extra)), 0, nil, resign(c, agent)
	return p.Marshal()
}
