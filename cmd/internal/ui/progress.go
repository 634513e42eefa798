package ui

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/spf13/cobra"
)

// A Progress shows a running count on stderr, at a terminal and once work has gone on a while.
type Progress struct {
	mu    sync.Mutex
	w     io.Writer
	unit  string
	count int
	next  time.Time
	shown bool
}

// NewProgress counts units such as "checked".
func NewProgress(cmd *cobra.Command, unit string) *Progress {
	p := &Progress{unit: unit, next: time.Now().Add(500 * time.Millisecond)}
	if IsTerminal(cmd.ErrOrStderr()) {
		p.w = cmd.ErrOrStderr()
	}
	return p
}

// Add counts n more.
func (p *Progress) Add(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.count += n
	if p.w != nil && time.Now().After(p.next) {
		fmt.Fprintf(p.w, "\r%d %s", p.count, p.unit)
		p.shown, p.next = true, time.Now().Add(100*time.Millisecond)
	}
}

// Clear wipes the count, to make room for output.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.shown = false
	}
}
