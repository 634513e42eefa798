//go:build unix

package gate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

const lacksArguments = "lacks the arguments of"

// unmount leaves an empty folder in the place of a part, and gives the function that brings the part back.
func (h *linkedHome) unmount(part string) (mount func()) {
	must.Do(h.T, os.Rename(h.Path(part), h.moved()))
	must.Do(h.T, os.Mkdir(h.Path(part), 0o700))
	return func() {
		must.Do(h.T, os.RemoveAll(h.Path(part)))
		must.Do(h.T, os.Rename(h.moved(), h.Path(part)))
	}
}

func TestAnErasureIsNotDoneWhileThePayloadsDiskIsNotMounted(t *testing.T) {
	original := homeOfTwoPeople(t)
	for _, part := range []string{"payloads", "payloads/none"} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			h := &linkedHome{Home: original.Copy(t), adas: original.adas, folder: t.TempDir()}
			mount := h.unmount(part)
			h.Says(2, lacksArguments, "erase", "--session", "s")
			// The gate makes a file of the same name beneath the mount point.
			h.OK(request("later", "lookup", `{"params":{"customer":"eve"}}`), "gate")
			h.Says(2, lacksArguments+" 1 entry (3)", "erase", "--subject", "ada")
			h.Says(2, lacksArguments, "erase", "3")
			h.Says(0, "not mounted", "doctor")
			mount()
			h.Says(2, lacksArguments+" 1 entry (4)", "erase", "--subject", "eve")
			h.OK("", "erase", "--subject", "eve", "--allow-missing")
			h.OK("", "erase", "--subject", "ada")
			if left := h.framesOfAda(); left != 0 {
				t.Errorf("erasing again left %d of her frames", left)
			}
		})
	}
}

func TestAPersonWithCallsOnBothSidesOfAMountIsErasedInTwoRuns(t *testing.T) {
	h := homeOfTwoPeople(t)
	h.folder = t.TempDir()
	mount := h.unmount("payloads")
	h.OK(request("later", "lookup", `{"params":{"customer":"ada"}}`), "gate")
	h.Says(2, lacksArguments+" 1 entry (3)", "erase", "--subject", "ada")
	mount()
	h.OK("", "erase", "--subject", "ada")
	if left := h.framesOfAda(); left != 0 {
		t.Errorf("%d of her frames are left", left)
	}
}

func TestAnErasureWithNoCertificateHoldsUpNoLaterOne(t *testing.T) {
	h := homeOfTwoPeople(t)
	h.folder = t.TempDir()
	must.Do(t, os.Rename(h.Path("keys"), h.moved()))
	h.Says(2, "with no certificate", "erase", "2")
	must.Do(t, os.RemoveAll(h.Path("keys")))
	must.Do(t, os.Rename(h.moved(), h.Path("keys")))
	h.Says(2, lacksArguments+" 1 entry (2)", "erase", "--session", "s")
	if left := h.framesOfAda(); left != 0 {
		t.Errorf("%d of her frames are left", left)
	}
	h.OK("", "erase", "--session", "s", "--allow-missing")
}

func TestWhatAnInterruptedErasureTookIsNotMissing(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	h.OK(request("s", "search", `{}`), "gate")
	// As a kill leaves it, between the deletion and the certificate.
	must.Do(t, os.Remove(h.Path("payloads", "none", "000000000000")))
	intent := `{"bucket":{"sensitivity":"none","first":0},"entries":[{"first":2,"last":2}],"reason":"user_request"}`
	must.Write(t, h.Path("erasure"), "chit erasure 1\n"+intent)
	if report := h.OK("", "doctor"); strings.Contains(report, lacksArguments) {
		t.Errorf("doctor says:\n%s", report)
	}
	h.OK("", "erase", "--session", "s")
}

func TestPayloadsThatWereErasedOrNeverStoredAreNotMissing(t *testing.T) {
	h := chittest.Init(t, subjectPolicy)
	h.OK(request("s", "search", `{}`), "gate")
	h.OK("", "erase", "--session", "s")
	h.OK("", "session", "s", "secret")
	h.Run(request("s", "search", `{"q":1}`), "gate")
	h.SealDraft(subjectPolicy + "\nretention_days: {none: 0}\n")
	h.OK(request("other", "search", `{}`), "gate")
	h.SealDraft(subjectPolicy)
	h.OK("", "erase", "--session", "s")
	h.OK("", "erase", "--session", "other")
	if report := h.OK("", "doctor"); strings.Contains(report, lacksArguments) {
		t.Errorf("doctor says:\n%s", report)
	}
}
