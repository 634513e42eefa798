package chittest

import (
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/internal/must"
)

// VerifyAll gives the results for a file or a folder.
func VerifyAll(t testing.TB, path string, o chit.Options) []chit.Result {
	t.Helper()
	verifier, err := chit.NewVerifier(o)
	must.Do(t, err)
	return slices.Collect(verifier.Paths(path))
}

// VerifyPath gives the result for a path that holds one artifact, such as a log or a bundle.
func VerifyPath(t testing.TB, path string, o chit.Options) chit.Result {
	t.Helper()
	results := VerifyAll(t, path, o)
	if len(results) != 1 {
		t.Fatalf("%s gave %d results: %+v", path, len(results), results)
	}
	return results[0]
}

// Verdict spells a result as its status and then the codes of its problems, such as "invalid signature".
func Verdict(r chit.Result) string {
	words := []string{string(r.Status)}
	for _, problem := range slices.Concat(r.Errors, r.Unproven) {
		words = append(words, problem.Code)
	}
	return strings.Join(slices.Compact(words), " ")
}

// ExpectVerdict verifies an artifact, and requires its whole [Verdict].
func ExpectVerdict(t testing.TB, want string, artifact []byte, o chit.Options) chit.Result {
	t.Helper()
	r, err := chit.Verify(artifact, o)
	if got := Verdict(r); got != want {
		t.Errorf("got %q, want %q: %v\n%.600s", got, want, err, artifact)
	}
	return r
}

// ExpectResult requires a status, and some text in the result's JSON.
func ExpectResult[Status ~string](t testing.TB, r chit.Result, status Status, text string) {
	t.Helper()
	line, err := r.MarshalJSON()
	must.Do(t, err)
	if string(r.Status) != string(status) || !strings.Contains(string(line), text) {
		t.Errorf("want %s with %q: %s", status, text, line)
	}
}

// Verify checks the home's log.
func (h *Home) Verify() chit.Result {
	h.T.Helper()
	return VerifyPath(h.T, h.Log(), chit.Options{})
}

// Replay decides the home's log again.
func (h *Home) Replay(o audit.ReplayOptions) (chit.Result, *audit.Totals) {
	h.T.Helper()
	verifier, err := chit.NewVerifier(chit.Options{})
	must.Do(h.T, err)
	return verifier.Replay(h.Log(), o)
}

// ExpectReplay requires the home's log to replay.
func (h *Home) ExpectReplay() *audit.Totals {
	h.T.Helper()
	r, totals := h.Replay(audit.ReplayOptions{})
	ExpectResult(h.T, r, chit.Verified, "")
	return totals
}
