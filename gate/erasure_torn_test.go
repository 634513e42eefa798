package gate_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chit/chit/internal/chittest"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/payload"
)

func firstBucket(h *chittest.Home) string { return h.Path("payloads", "none", "000000000000") }

// lastFrame gives a file of payloads, and within it the last line with the break before it.
func lastFrame(h *chittest.Home) (file, line []byte) {
	file = must.Read(h.T, firstBucket(h))
	return file, file[bytes.LastIndexByte(file, '\n'):]
}

func expectNoTrace(h *chittest.Home, line []byte) {
	h.T.Helper()
	file, _ := os.ReadFile(firstBucket(h)) // which goes with its last line
	if bytes.Contains(file, line[len(line)-60:len(line)-20]) {
		h.T.Error("the file still holds part of the frame")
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
			_, _ = h.Gate().Retain(t.Context()) // it may ask for a repair
			if !bytes.Equal(must.Read(t, firstBucket(h)), file) {
				t.Error("it went early")
			}
			h.Advance(400 * 24 * time.Hour)
			must.Get(h.Gate().Retain(t.Context()))
			expectNoTrace(h, line)
		})
	}
}

func TestAnUncommittedFrameThatLostItsStartGoesBeforeItsNumberIsUsedAgain(t *testing.T) {
	for _, lost := range []int{1, 10, 45, 200} {
		h := chittest.New(t, chittest.Policy)
		h.Decide(inSession("a", "search", "lemur"))
		file, _ := lastFrame(h)
		var text bytes.Buffer
		uncommitted := []*payload.Payload{{Index: h.State().Size, Value: `"okapi"`}}
		must.Get(must.Get(payload.NewFrame(h.PayloadKey.Recipient(), 0, uncommitted)).WriteTo(&text))
		line := text.Bytes()
		clear(line[:lost])
		must.Write(t, firstBucket(h), append(file, line...))
		h.Decide(inSession("b", "search", "tapir"))
		expectNoTrace(h, line)
		expectReadable(h, true, "lemur", "tapir")
	}
}

func TestDoctorNoticesZerosOverAcknowledgedPayloads(t *testing.T) {
	h := newPrivacyHome(t)
	for range 3 {
		h.OK(request("a", "search", `{"q":"`+strings.Repeat("okapi ", 100)+`"}`), "gate")
	}
	file, _ := lastFrame(h)
	clear(file[:512])
	must.Write(t, firstBucket(h), file)
	if out := chittest.Run(t, "", "doctor", "--home", h.Dir); !strings.Contains(out.String(), "1 damaged line") {
		t.Errorf("doctor says: %s", out)
	}
}
