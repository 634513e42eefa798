package gate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const subjectPolicy = chittest.Thresholds + `tools:
  lookup: {risk: R0_READ, subject: params.customer}
  refund: {risk: R2_WRITE, subject: params.customer}
  vault: {risk: R0_READ, sensitivity: secret, subject: params.customer}
  search: {risk: R0_READ}
`

func about(id, tool, customer, note string) string {
	return fmt.Sprintf(`{"id":%q,"session":%[1]q,"tool":%q,"args":{"params":{"customer":%s},"note":%q}}`+"\n", id, tool, customer, note)
}

func TestAfterErasingASubjectTheNameLeadsToNoEntry(t *testing.T) {
	t.Parallel()
	h := chittest.Init(t, subjectPolicy)
	h.OK(about("a", "lookup", `"Ada@acme.example"`, "okapi")+about("b", "lookup", `"bo"`, "lemur"), "gate")
	h.OK(`{"id":"a","result":"quokka"}`, "record")
	h.OK("", "policy", "seal", "--yes", "--new-log")
	h.Run(about("c", "refund", `"ada@acme.example "`, "tapir")+about("d", "vault", `"ada@acme.example"`, "")+
		about("e", "lookup", `["ada@acme.example",7]`, "narwhal")+about("f", "lookup", `"bo"`, "gecko")+
		about("g", "lookup", `null`, ""), "gate")

	shown := h.OK("", "audit", "show", "--subject", "ada@acme.example", "--payloads", "--json")
	if strings.Count(shown, "\n") != 5 || strings.Count(shown, `"retired":`) != 2 || !strings.Contains(shown, "quokka") {
		t.Fatalf("want two entries of the retired log and three of the new one:\n%s", shown)
	}
	pseudonym := regexp.MustCompile(`"subject":"(\w+)"`).FindStringSubmatch(shown)[1]
	if numbered := h.OK("", "audit", "show", "--subject", "7"); strings.Count(numbered, "\n") != 1 {
		t.Errorf("the second subject of a call has %s", numbered)
	}
	h.Exits(2, "", "erase", "--subject", "ada@acme.example", "--subject", "bo")
	expectCertified(h, h.OK("", "erase", "--subject", "ADA@acme.example"))
	// An outcome that comes late would bring the name back.
	h.OK(`{"id":"e","result":"ada@acme.example"}`, "record")

	expectReadable(h, false, "acme.example", "okapi", "quokka", "tapir", "narwhal")
	expectReadable(h, true, "lemur", "gecko")
	for _, path := range must.Get(filepath.Glob(h.Path("subjects", "*"))) {
		if strings.Contains(string(must.Read(t, path)), pseudonym) {
			t.Errorf("%s still leads to the pseudonym", path)
		}
	}
	// The keyed hash of a call's arguments would confirm a guess at them.
	left := must.Get(filepath.Glob(h.Path("retired", "*", "calls-1")))
	if left != nil || len(must.Get(os.ReadDir(h.Path("waiting", "by-call")))) > 0 {
		t.Errorf("keyed hashes are left: %v", left)
	}
	h.Says(0, "no entry matches", "audit", "show", "--subject", "ada@acme.example")
	h.Says(2, "no call in the home is about", "erase", "--subject", "ada@acme.example")

	h.OK(about("h", "lookup", `"ada@acme.example"`, ""), "gate")
	again := h.OK("", "audit", "show", "--subject", "ada@acme.example", "--json")
	if strings.Count(again, "\n") != 1 || strings.Contains(again, pseudonym) {
		t.Errorf("a later call leads to %s", again)
	}
	if kept := h.OK("", "audit", "show", "--subject", "bo"); strings.Count(kept, "\n") != 2 {
		t.Errorf("another subject has %s", kept)
	}
	h.OK("", "audit", "replay")
	h.OK("", "audit", "replay", must.Get(filepath.Glob(h.Path("retired", "*", "log")))[0])
}

func TestASubjectThatNoErasureCouldNameIsRefused(t *testing.T) {
	h := chittest.New(t, subjectPolicy)
	many := `[0` + strings.Repeat(",1", 100) + `]`
	for _, params := range []string{`{"customer":{"id":1}}`, `{"customer":"a","Customer":"b"}`, `{"customer":true}`,
		`{"customer":` + many + `}`} {
		h.Expect(call("lookup", `{"params":`+params+`}`), "deny bad_argument")
	}
	h.Expect(call("lookup", `{}`), "allow automatic")
	h.ExpectReplay()
}

func TestCallsThatComeDuringAnErasureAreErasedOrStayFindable(t *testing.T) {
	h := chittest.New(t, subjectPolicy)
	r := call("lookup", `{"params":{"customer":"ada"}}`)
	h.Decide(r)
	erasure := gate.Erasure{Dir: h.Dir, Subject: "ada"}
	must.Get(erasure.Find())
	g, done := h.Gate(), make(chan struct{})
	go func() {
		defer close(done)
		for range 100 {
			allowed := must.Get(g.Decide(t.Context(), r))
			must.Get(g.Record(t.Context(), gate.Outcome{Index: allowed.Index, Result: []byte(`"ada lovelace"`)}))
		}
	}()
	must.Get(erasure.Erase(t.Context(), g, h.PayloadKeys()))
	<-done
	h.Decide(r)
	must.Get((&gate.Erasure{Dir: h.Dir, Subject: "ada"}).Erase(t.Context(), g, h.PayloadKeys()))
	expectReadable(h, false, `"ada"`, "lovelace")
	h.ExpectReplay()
}
