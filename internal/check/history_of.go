package check

import "github.com/chit/chit/internal/sig"

// publicWindow is the layout of identity.Window, which this package cannot import.
type publicWindow[K any] = struct {
	Key         K
	From, Until int64
	NotProved   string
}

// HistoryOf makes the History of an identity file from its id and its key windows.
func HistoryOf[K ~[32]byte, W ~publicWindow[K]](id string, windows []W) *History {
	h := &History{ID: id, Windows: make([]Window, len(windows))}
	for i, window := range windows {
		w := publicWindow[K](window)
		h.Windows[i] = Window{Key: sig.Key(w.Key), From: w.From, Until: w.Until, NotProved: w.NotProved}
	}
	h.Sovereign = len(windows) > 0 && h.Windows[0].Key.Derives(id)
	return h
}
