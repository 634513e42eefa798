package check

import (
	"slices"
	"strings"
	"testing"
)

func TestADemandNeedsOneArtifactThatReadsIt(t *testing.T) {
	kinds := []Kind{{Type: "reader", Reads: OptAudience}, {Type: "other"}}
	for input, want := range map[string]string{
		"reader":            "verified",
		"other":             "nothing_to_hold",
		"other other":       "verified verified nothing_to_hold",
		"other reader":      "verified verified",
		"reader other":      "verified verified",
		"other failed":      "verified invalid",
		"other other other": "verified verified verified nothing_to_hold",
	} {
		var results []Result
		for kind := range strings.FieldsSeq(input) {
			r := Result{Type: kind, Status: Verified, Valid: true}
			if kind == "failed" {
				r.Status, r.Valid = Invalid, false
			}
			results = append(results, r)
		}
		enforced := Enforce(&Options{Audience: "sync"}, kinds, slices.Values(results))
		var got []string
		for r := range enforced {
			got = append(got, codes(r))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %s, want %s", input, got, want)
		}
		for range enforced {
			break // the runtime panics if Enforce goes on
		}
	}
}

func TestAnUnsignedArtifactMeetsNoDemandOnTheSigner(t *testing.T) {
	pinned := newRun(t, Options{})
	pinned.Trust.Pinned = true
	for want, c := range map[string]*Run{
		"wrong_signer":   newRun(t, Options{Signer: "alice"}),
		"untrusted_key":  newRun(t, Options{Keys: []string{publicKey("a").DID()}}),
		"wrong_identity": pinned,
	} {
		if got := conclude(c); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestATypeThatNobodyRegisteredIsNeverPassed(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it was checked")
		}
	}()
	Type("unregistered").Check(newRun(t, Options{}), parse(t, "{}"))
}
