package gate_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
)

func firstBucket(h *chittest.Home) string { return h.Path("payloads", "none", "000000000000") }

// lastFrame gives a file of payloads, and within it the last line with the break before it.
func lastFrame(h *chittest.Home) (file, line []byte) {
	file = must.Read(h.T, firstBucket(h))
	return file, file[bytes.LastIndexByte(file, '\n'):]
}

func expectNoTrace(h *chittest.Home, line []byte) {
	h.T.Helper()
	retired := must.Get(filepath.Glob(h.Path("retired", "*", "payloads", "none", "*")))
	for _, path := range append(retired, firstBucket(h)) {
		file, _ := os.ReadFile(path) // which goes with its last line
		if bytes.Contains(file, line[len(line)-60:len(line)-20]) {
			h.T.Errorf("%s still holds part of the frame", path)
		}
	}
}

var spoilers = map[string]func(line []byte){
	"its end is lost":                      func(line []byte) { clear(line[len(line)-5:]) },
	"its header is lost":                   func(line []byte) { clear(line[1:10]) },
	"the start of its message is lost too": func(line []byte) { clear(line[1:45]) },
}

func TestErasingTakesWhatIsLeftOfASpoiledFrame(t *testing.T) {
	for name, spoil := range spoilers {
		for _, full := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				h := chittest.New(t, chittest.Policy)
				must.Get(h.Gate().Retain(t.Context()))
				h.Decide(inSession("gone", "search", "okapi"))
				file, line := lastFrame(h)
				spoil(line)
				must.Write(t, firstBucket(h), file)
				h.Decide(inSession("kept", "search", "lemur"))
				if full {
					defer fillDisk(h)()
				}
				must.Get(eraseSession(h, "gone"))
				expectNoTrace(h, line)
				expectReadable(h, true, "lemur")
			})
		}
	}
}

func TestRetentionTakesWhatIsLeftOfASpoiledFrameOnceItIsDue(t *testing.T) {
	for name, spoil := range spoilers {
		t.Run(name, func(t *testing.T) {
			h := chittest.New(t, chittest.Policy)
			h.Decide(inSession("a", "search", "okapi"))
			file, line := lastFrame(h)
			spoil(line)
			must.Write(t, firstBucket(h), file)
			must.Get(h.Gate().Retain(t.Context()))
			if !bytes.Equal(must.Read(t, firstBucket(h)), file) {
				t.Error("it went early")
			}
			h.Advance(400 * 24 * time.Hour)
			must.Get(h.Gate().Retain(t.Context()))
			expectNoTrace(h, line)
		})
	}
}

func TestAnUncommittedFrameThatLostItsStartIsErasedWithItsPerson(t *testing.T) {
	for _, lost := range []int{1, 10, 45} {
		for _, repaired := range []bool{false, true} {
			h := chittest.Init(t, subjectPolicy)
			lookup := func(customer string) { h.OK(request("s", "lookup", `{"params":{"customer":"`+customer+`"}}`), "gate") }
			lookup("ada")
			before := h.Copy(t)
			lookup("ada")
			file, line := lastFrame(h)
			clear(line[:lost])
			h = before
			must.Write(t, firstBucket(h), file)

			lookup("bob") // which takes its number
			if repaired {
				h.OK("", "repair", "--yes")
			}
			h.OK("", "erase", "--subject", "ada")
			expectNoTrace(h, line)
			expectReadable(h, false, `"ada"`)
			expectReadable(h, true, `"bob"`)
		}
	}
}

func TestAZeroForALineBreakLosesNoPayload(t *testing.T) {
	h := newPrivacyHome(t)
	words := []string{"okapi", "lemur", "tapir"}
	for _, word := range words {
		h.OK(request("a", "search", `{"q":"`+word+`"}`), "gate")
	}
	file, _ := lastFrame(h)
	must.Write(t, firstBucket(h), bytes.ReplaceAll(file, []byte("\n"), []byte{0}))
	h.OK(request("b", "search", `{"q":"gecko"}`), "gate")
	h.OK("", "erase", "--session", "b")
	h.OK("", "retain")
	h.OK("", "repair", "--yes")
	must.Contain(t, h.OK("", "audit", "show", "--payloads"), words...)
}

func TestDoctorNoticesZerosOverAcknowledgedPayloads(t *testing.T) {
	h := newPrivacyHome(t)
	for range 3 {
		h.OK(request("a", "search", `{"q":"`+strings.Repeat("okapi ", 100)+`"}`), "gate")
	}
	file, _ := lastFrame(h)
	clear(file[:512])
	must.Write(t, firstBucket(h), file)
	h.OK(request("a", "search", "{}"), "gate")
	if out := chittest.Run(t, "", "doctor", "--home", h.Dir); !strings.Contains(out.String(), "1 damaged line") {
		t.Errorf("doctor says: %s", out)
	}
}
