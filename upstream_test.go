package chit_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// withoutProse keeps of a verdict's repair what two implementations must agree on.
func withoutProse(verdict canon.Doc) string {
	if repair := verdict.Get("repair"); repair != nil {
		verdict = verdict.With("repair", repair.Doc().AppendOnly(nil, "axis", "code"))
	}
	return string(verdict.Value())
}

func TestMotebitsVerdictCorpus(t *testing.T) {
	corpus := must.Get(canon.Parse(vectors.Read(t, vectors.Outside(t, "motebit/upstream/conformance/verification-verdict.json"))))
	count := 0
	for _, value := range corpus.Get("cases").Items() {
		c := value.Doc()
		input := c.Get("input").Doc()
		artifact, given := input.Get("receipt"), input.Get("options").Doc()
		var options chit.Options
		if artifact == nil {
			artifact = input.Get("token")
			options = chit.Options{
				Grant: input.Get("grant"), At: time.UnixMilli(given.Int("now")), Ordering: given.Text("temporalMode") == "ordering",
			}
		}
		if list := given.Get("revocations"); list != nil {
			options.Revocations = [][]byte{list}
		}
		if freshness := given.Get("revocationFreshness"); freshness != nil {
			options.RevocationsAsOf = time.UnixMilli(freshness.Doc().Get("asOf").Doc().Int("timestamp_ms"))
		}
		r, _ := chit.Verify(artifact, options)
		if got, want := withoutProse(must.Get(canon.Marshal(r.Verdict))), withoutProse(c.Get("expected").Doc()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.Text("name"), got, want)
		}
		count++
	}
	if count == 0 {
		t.Error("the corpus has no cases")
	}
}

func TestMotebitsPublishedReceipts(t *testing.T) {
	results := readPaths(chit.Options{}, vectors.Outside(t, "motebit/upstream/receipts"))
	if len(results) != 12 || !strings.Contains(outcomes(results), "verified") {
		t.Errorf("%d results: %s", len(results), outcomes(results))
	}
	for _, r := range results {
		if !r.Valid || r.Status == chit.Unproven && r.Unproven[0].Hint == "" {
			t.Errorf("%s: %s", r.Source, must.Get(r.MarshalJSON()))
		}
	}
}
