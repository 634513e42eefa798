package payload

import (
	"bytes"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/chit/chit/internal/must"
)

// A power cut can keep the end of the last write and lose its start, with the line break that opens it.
func TestZerosOverTheStartOfAFrameSpareTheOneBefore(t *testing.T) {
	key := must.Get(age.GenerateX25519Identity())
	keys := []age.Identity{key}
	line := func(index int64, size int) []byte {
		var text bytes.Buffer
		frame := must.Get(NewFrame(key.Recipient(), 100, []*Payload{{Index: index, Value: strings.Repeat("a", size)}}))
		must.Get(frame.WriteTo(&text))
		return text.Bytes()
	}
	// This size ends the first line just where the reader's buffer does.
	const atEdge = 12_039
	for _, size := range []int{10, atEdge, 40_000} {
		for _, lost := range []int{1, 10, 40, 200} {
			torn := line(2, 20_000)
			clear(torn[:lost])
			file := bytes.Join([][]byte{line(1, size), torn, line(3, 10)}, nil)
			var opened []int64
			for frame, err := range (Bucket{}).Frames(bytes.NewReader(file), 0) {
				must.Do(t, err)
				recovered, _ := frame.Recover(keys)
				for _, f := range recovered {
					payloads, err := f.Open(keys)
					if err != nil {
						t.Fatalf("a payload of %d, then %d zeros: %v", size, lost, err)
					}
					opened = append(opened, payloads[0].Index)
				}
				if frame.Damaged && !frame.HasHole() {
					t.Errorf("a payload of %d, then %d zeros: a whole line counts as damaged", size, lost)
				}
			}
			if len(opened) < 2 || opened[0] != 1 || opened[len(opened)-1] != 3 {
				t.Errorf("a payload of %d, then %d zeros: found %v", size, lost, opened)
			}
		}
	}
}
