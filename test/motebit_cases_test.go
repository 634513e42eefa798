package test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

type motebitCase struct {
	File      string      `json:"file"`
	Type      string      `json:"type"`
	Why       string      `json:"why"`
	Valid     bool        `json:"valid"`
	Advised   *bool       `json:"advised"`
	Context   canon.Value `json:"context"`
	Reference struct {
		BrokenAt *int   `json:"brokenAt"`
		Index    *int   `json:"index"`
		Entries  int    `json:"entries"`
		Head     string `json:"head"`
	} `json:"reference"`
}

// A verifyLine is what `chit verify --json` prints for one artifact.
type verifyLine struct {
	Type     string `json:"type"`
	Status   string `json:"status"`
	Valid    bool   `json:"valid"`
	Entries  int    `json:"entries"`
	Head     string `json:"head"`
	BrokenAt *int   `json:"broken_at"`

	Errors   []struct{ Code, Message string } `json:"errors"`
	Unproven []struct{ Code, Message string } `json:"unproven"`
}

func readVerifyLine(t *testing.T, text string) (line verifyLine) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &line, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return line
}

func motebitPath(name string) string { return vectors.Own("motebit/" + name) }

// flags turns a case's context into the flags of `chit verify`.
func (c motebitCase) flags(t *testing.T) (flags []string) {
	texts := map[string]string{
		"key": "key", "guardian_key": "guardian", "motebit_id": "signer", "audience": "audience", "verdict": "expect-verdict",
		"mode": "mode", "head": "head", "bundle_id": "bundle-id", "rp_id": "rp-id",
	}
	files := map[string]string{"identity": "identity", "grant": "grant", "subject": "subject", "content": "content", "root": "roots"}
	for member, value := range c.Context.Doc().Members() {
		switch name := member.Text(); {
		case texts[name] != "":
			flags = append(flags, "--"+texts[name], value.Text())
		case files[name] != "":
			flags = append(flags, "--"+files[name], motebitPath(value.Text()))
		case name == "at" || name == "strict":
			flags = append(flags, "--"+name+"="+string(value))
		case name == "keys":
			for id, key := range value.Doc().Members() {
				flags = append(flags, "--key", id.Text()+"="+key.Text())
			}
		case name == "revocations":
			flags = append(flags, "--revocation", must.Save(t, "none.json", "[]"))
			for _, file := range value.Items() {
				flags = append(flags, "--revocation", motebitPath(file.Text()))
			}
		case name == "application_id":
			id, err := hex.DecodeString(value.Text())
			if err != nil {
				t.Fatal(err)
			}
			flags = append(flags, "--android-attestation-application-id", must.Save(t, "id", id))
		default:
			t.Fatalf("no flag stands for the context %q", name)
		}
	}
	return flags
}

// exits lists the statuses that the case may end with.
func (c motebitCase) exits() []int {
	// Every other valid case of these types is sovereign or pinned, and lacks nothing.
	exact := []string{
		"identity", "succession-chain", "guardian-revocation", "receipt", "receipt-sequence", "tool-invocation", "approval-decision",
		"standing-delegation", "delegation-revocation", "delegation-token", "delegation-chain", "audit-chain",
	}
	unproven := []string{
		"identity/legacy-id.md", "identity/guardian-recovered.md", "receipt/legacy-id.json", "receipt/foreign-id.json",
		"receipt/hash-mismatch.json", "audit/chain.json", "audit/chain.jsonl", "audit/chain.db",
	}
	switch {
	case c.File == "credential/unknown-suite.json": // another cryptosuite signs other bytes, so nothing shows damage
		return []int{2}
	case c.Advised != nil && !*c.Advised, c.Advised == nil && !c.Valid:
		return []int{1}
	case slices.Contains(unproven, c.File):
		return []int{3}
	case slices.Contains(exact, c.Type):
		return []int{0}
	}
	return []int{0, 3}
}

func TestMotebitCasesGetTheirAnswers(t *testing.T) {
	listed := chittest.Run(t, "", "verify", "--kinds", "--json").Stdout
	for i, c := range vectors.Load[[]motebitCase](t, motebitPath("cases.json")) {
		if strings.HasPrefix(c.File, "keys/") {
			continue // private keys are for importing, not verifying
		}
		t.Run(fmt.Sprintf("%s#%d", c.File, i), func(t *testing.T) {
			t.Parallel()
			args := append([]string{"verify", "--json", motebitPath(c.File)}, c.flags(t)...)
			if needsExpect(listed, c.Type) {
				args = append(args, "--expect", c.Type)
			}
			out := chittest.Run(t, "", args...)
			if !slices.Contains(c.exits(), out.Status) {
				t.Fatalf("%s: want exit %v from %q\n%s", c.Why, c.exits(), args, out)
			}
			c.compare(t, readVerifyLine(t, out.Stdout), out)
		})
	}
}

func needsExpect(listed, kind string) bool {
	for line := range strings.Lines(listed) {
		if doc, _ := canon.Parse([]byte(line)); doc.Text("type") == kind {
			return doc.Get("needs_expect").Kind() == 't'
		}
	}
	return false
}

func (c motebitCase) compare(t *testing.T, got verifyLine, out chittest.Outcome) {
	status := map[int]string{0: "verified", 1: "invalid", 2: "invalid", 3: "unproven"}[out.Status]
	if got.Status != status || got.Valid != (status != "invalid") ||
		(len(got.Errors) > 0) != (status == "invalid") || (len(got.Unproven) > 0) != (status == "unproven") {
		t.Errorf("the exit, the status and the reasons disagree\n%s", out)
	}
	if got.Type == "unknown" && !got.Valid && slices.Contains([]string{"empty", "truncated"}, got.Errors[0].Code) {
		return // too little is there to have a type, or an entry to break at
	}
	if got.Type != c.Type {
		t.Errorf("want the type %s\n%s", c.Type, out)
	}
	broken := c.Reference.BrokenAt
	if c.Reference.Index != nil {
		broken = c.Reference.Index
	}
	if broken != nil && (got.BrokenAt == nil || *got.BrokenAt != *broken) {
		t.Errorf("want broken_at %d\n%s", *broken, out)
	}
	if c.Type == "audit-chain" && (got.Entries != c.Reference.Entries || got.Valid && got.Head != c.Reference.Head) {
		t.Errorf("want %d entries and the head %s\n%s", c.Reference.Entries, c.Reference.Head, out)
	}
}
