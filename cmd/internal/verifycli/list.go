package verifycli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/printable"
)

// asides are the labels of facts that are not what an artifact states.
var asides = []string{"signed by", "key", "note", "dated", "call id", "grant id", "caveat"}

// listLine says in one line what an artifact states.
func (p *Report) listLine(r *chit.Result) {
	var parts []string
	for _, fact := range r.Facts {
		switch {
		case slices.Contains(asides, fact.Label):
		case fact.Label == "states":
			parts = append(parts, printable.Clip(fact.Text, 200))
		default:
			parts = append(parts, fact.Label+" "+printable.Clip(fact.Text, 120))
		}
	}
	parts = parts[:min(len(parts), 5)]
	if r.Valid && r.SignerID != "" {
		parts = append(parts, "signed as "+printable.Clip(r.SignerID, 80))
	}
	if problems := slices.Concat(r.Errors, r.Unproven); len(problems) > 0 {
		label := "why: "
		if r.Valid {
			label = "not proved: "
		}
		parts = append(parts, label+printable.Clip(problems[0].String(), 200))
	}
	fmt.Fprintf(p.w, "%s: %s\n", heading(r, true), strings.Join(parts, "; "))
}

// A promptWriter buffers, but holds nothing back for long, so that a slow stream is answered line by line.
type promptWriter struct {
	mutex  sync.Mutex
	buffer *bufio.Writer
	timer  *time.Timer
}

func newPromptWriter(w io.Writer) *promptWriter {
	return &promptWriter{buffer: bufio.NewWriterSize(w, 64<<10)}
}

func (w *promptWriter) Write(p []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.timer == nil {
		w.timer = time.AfterFunc(10*time.Millisecond, func() { _ = w.Flush() }) // the buffer keeps its error for the next write
	}
	return w.buffer.Write(p)
}

func (w *promptWriter) Flush() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	return w.buffer.Flush()
}
