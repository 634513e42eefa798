package redact

import (
	"bytes"
	"io"
)

const (
	// maxHeld bounds a writer's memory when a line never ends.
	maxHeld = 1 << 20
	// overlap is how much of such a line is kept, for a secret that the next write completes.
	overlap = 2 * maxPEM
)

// A writer redacts a stream, however its writes are cut. It passes on whole
// lines, and holds back those that may begin a PEM block or a seed phrase.
type writer struct {
	to      io.Writer
	mode    Mode
	scanner scanner
	before  layout // of the lines that were passed on
	held    []byte
	scanned int // how much was left after the last scan
	out     []byte
	found   int
}

// NewWriter redacts what is written to it, however the writes are cut. It must
// be closed to pass on the last of its input, which does not close to.
func (m Mode) NewWriter(to io.Writer) io.WriteCloser { return &writer{to: to, mode: m} }

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	lineEnd := bytes.LastIndexByte(p, '\n')
	// A long stretch that stays unsettled is scanned again only as it doubles.
	if lineEnd >= 0 && (w.scanned < overlap || len(w.held) > 2*w.scanned) {
		if err := w.passLines(w.held[:len(w.held)-len(p)+lineEnd+1]); err != nil {
			return 0, err
		}
	}
	if len(w.held) > maxHeld {
		if err := w.passMost(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Close passes on what is held. It does not close the underlying writer.
func (w *writer) Close() error { return w.pass(len(w.held), w.scan(w.held)) }

func (w *writer) scan(text []byte) []span { return w.scanner.resume(text, w.mode, w.before) }

func (w *writer) passLines(lines []byte) error {
	s := &w.scanner
	spans := w.scan(lines)
	cut := s.unsettled
	if s.phrase.open {
		cut = min(cut, s.phrase.start)
	}
	if start := keyLinesBefore(s.text, len(s.text)); start >= 0 {
		cut = min(cut, start)
	}
	if cut == len(s.text) {
		cut = len(lines)
	} else {
		cut = (&cursor{text: lines}).start(cut)
	}
	cut = bytes.LastIndexByte(lines[:cut], '\n') + 1
	for len(spans) > 0 && spans[len(spans)-1].end > cut {
		if last := spans[len(spans)-1]; last.start < cut {
			cut = bytes.LastIndexByte(lines[:last.start], '\n') + 1
		}
		spans = spans[:len(spans)-1]
	}
	if cut < len(lines) { // for the layout at the cut
		spans = w.scan(lines[:cut])
	}
	w.before = s.layout
	err := w.pass(cut, spans)
	w.scanned = len(lines) - cut
	return err
}

// passMost cuts an endless line, but not in a secret or between one and its name.
func (w *writer) passMost() error {
	spans := w.scan(w.held)
	cut, n := skipBack(w.held, len(w.held)-overlap, alnum, window), 0
	for ; n < len(spans) && spans[n].start < cut+window; n++ {
		if spans[n].start > len(w.held)-overlap/2 { // it may be incomplete
			cut = spans[n-1].end
			break
		}
		cut = max(cut, spans[n].end)
	}
	w.scanned = 0
	return w.pass(cut, spans[:n])
}

func (w *writer) pass(cut int, spans []span) error {
	if cut == 0 {
		return nil
	}
	w.out = replace(w.out[:0], w.held[:cut], spans)
	w.held = append(w.held[:0], w.held[cut:]...)
	w.found += len(spans)
	_, err := w.to.Write(w.out)
	return err
}
