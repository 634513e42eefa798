package buzz_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/buzz"
	"github.com/chit/chit/internal/vectors"
)

type vector struct {
	File    string `json:"file"`
	Type    string `json:"type"`
	Valid   bool   `json:"valid"`
	Lenient bool   `json:"lenient"`
	Context struct {
		At       time.Time `json:"at"`
		Agent    string    `json:"agentAddress"`
		Chain    any       `json:"chainId"`
		Action   string    `json:"action"`
		Owners   []string  `json:"owners"`
		Stream   string    `json:"stream"`
		Wildcard bool      `json:"allowWildcardActions"`
	} `json:"context"`
	Expect map[string]any `json:"expect"`
}

func (v *vector) options() chit.Options {
	chain, _ := v.Context.Chain.(float64)
	return chit.Options{
		At: v.Context.At, Agent: v.Context.Agent, Chain: uint64(chain),
		Action: v.Context.Action, Owners: v.Context.Owners, Stream: v.Context.Stream,
	}
}

// eachVector runs the cases of one type, of which there must be count.
func eachVector(t *testing.T, index, kind string, count int, run func(t *testing.T, v *vector, text []byte)) {
	for _, v := range vectors.Load[[]vector](t, index) {
		if v.Type == kind {
			count--
			t.Run(v.File, func(t *testing.T) { run(t, &v, vectors.Read(t, filepath.Join(filepath.Dir(index), v.File))) })
		}
	}
	if count != 0 {
		t.Errorf("%d cases of %s are missing", count, kind)
	}
}

func verify(text []byte, o chit.Options) chit.Result {
	r, _ := chit.Verify(text, o)
	return r
}

// outcome is the status and the first problem's code.
func outcome(r chit.Result) string {
	for _, p := range slices.Concat(r.Errors, r.Unproven) {
		return fmt.Sprint(r.Status, " ", p.Code)
	}
	return string(r.Status)
}

func want(t *testing.T, r chit.Result, expected string) {
	t.Helper()
	if outcome(r) != expected {
		t.Errorf("got %s (%v), want %s", outcome(r), r.Err(), expected)
	}
}

// agree compares what a case expects, where it says, with what was found.
func (v *vector) agree(t *testing.T, found map[string]any) {
	t.Helper()
	for name, value := range found {
		if expected, ok := v.Expect[name]; ok && fmt.Sprint(expected) != fmt.Sprint(value) {
			t.Errorf("%s is %v, want %v", name, value, expected)
		}
	}
}

func (v *vector) answer(t *testing.T, r chit.Result, good chit.Status) {
	t.Helper()
	if !v.Valid {
		good = chit.Invalid
	}
	if r.Type != v.Type || r.Status != good {
		t.Fatalf("got %s %s (%v), want %s", r.Type, r.Status, r.Err(), good)
	}
	if !v.Valid {
		v.agree(t, map[string]any{"reason": strings.ReplaceAll(strings.Replace(r.Errors[0].Code, "bad_conditions", "conditions", 1), "_",
			"-")})
	}
}

var oracleCases = vectors.Own("oracle/cases.json")

// stricter is what chit says of the cases that only a lenient verifier accepts.
var stricter = map[string]string{
	"capability/no-conditions.json":    "unproven unbounded",
	"capability/two-expiries.json":     "invalid expired",
	"capability/scope-not-asked.json":  "unproven owner_unpinned",
	"audit-log/tail-cut.jsonl":         "verified", // to the head that the case gives
	"audit-log/torn-tail.jsonl":        "invalid tail_torn",
	"audit-log/extra-field.jsonl":      "unproven unhashed_members",
	"audit-log/shifted-boundary.jsonl": "unproven fields_ambiguous",
}

func TestOracleCapabilities(t *testing.T) {
	eachVector(t, oracleCases, "capability", 24, func(t *testing.T, v *vector, text []byte) {
		r := verify(text, v.options())
		if v.Lenient {
			want(t, r, stricter[v.File])
			return
		}
		v.answer(t, r, chit.Verified)
		v.agree(t, map[string]any{"owner": r.Signer})
	})
}

func TestOracleLogs(t *testing.T) {
	eachVector(t, oracleCases, "audit-log", 16, func(t *testing.T, v *vector, text []byte) {
		o := v.options()
		if r := verify(text, o); r.Status == chit.Verified {
			t.Error("verified with nothing to pin its head")
		}
		o.Head, _ = v.Expect["head"].(string)
		r := verify(text, o)
		if v.Lenient {
			want(t, r, stricter[v.File])
			return
		}
		v.answer(t, r, chit.Verified)
		v.agree(t, map[string]any{"count": r.Chain.Entries, "head": r.Chain.Head, "seq": r.Details["seq"]})
	})
}

func TestOracleGrants(t *testing.T) {
	eachVector(t, oracleCases, "grant", 17, func(t *testing.T, v *vector, text []byte) {
		o := v.options()
		if v.Lenient { // there is always a clock
			o.At = at
		}
		v.Valid = v.Valid && !v.Lenient && !v.Context.Wildcard
		r := verify(text, o)
		v.answer(t, r, chit.Unproven)
		if v.Valid {
			g, _ := buzz.ParseGrant(text)
			v.agree(t, map[string]any{"canonical": g.Canonical(), "grantId": r.Details["id"]})
		} else {
			v.agree(t, map[string]any{"fields": []string{r.Errors[0].Path}})
		}
	})
	eachVector(t, oracleCases, "signed-grant", 7, func(t *testing.T, v *vector, text []byte) {
		r := verify(text, v.options())
		v.answer(t, r, chit.Verified)
		v.agree(t, map[string]any{"grantId": r.Details["id"]})
	})
}

func TestActionReceiptIsNeverProofOfSettlement(t *testing.T) {
	eachVector(t, oracleCases, "action-receipt", 7, func(t *testing.T, v *vector, text []byte) {
		r := verify(text, v.options())
		v.answer(t, r, chit.Unproven)
		v.agree(t, map[string]any{"receiptId": r.Details["id"]})
	})
}

func TestBuzzEvents(t *testing.T) {
	eachVector(t, vectors.Outside(t, "buzz/cases.json"), "attested-event", 17, func(t *testing.T, v *vector, text []byte) {
		r := verify(text, chit.Options{Expect: "attested-event"})
		v.answer(t, r, chit.Verified)
		alone := verify(text, chit.Options{})
		v.agree(t, map[string]any{"eventValid": alone.Valid, "owner": r.Details["owner"]})
		if alone.Status == chit.Verified && !v.Valid && !strings.Contains(v.File, "no-tag") {
			t.Error("verified although its auth tag fails")
		}
	})
}

func TestBuzzChains(t *testing.T) {
	eachVector(t, vectors.Outside(t, "buzz/cases.json"), "buzz-audit-chain", 9, func(t *testing.T, v *vector, text []byte) {
		v.answer(t, verify(text, chit.Options{}), chit.Unproven)
		head, _ := v.Expect["head"].(string)
		r := verify(text, chit.Options{Head: head})
		v.answer(t, r, chit.Verified)
		v.agree(t, map[string]any{"count": r.Chain.Entries, "head": r.Chain.Head})
	})
}
