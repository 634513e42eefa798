package check

import (
	"slices"
	"sync"

	"github.com/chit/chit/internal/sig"
)

// maxHanded bounds the keys that a bad signature is tried under.
const maxHanded = 4

// HandedKeys are the latest keys that chains say they hand on to. They are guesses, and trusted for
// nothing: with them any core can find which key signed an entry, before its chain says which key had to.
type HandedKeys struct {
	mutex sync.Mutex
	keys  []sig.Key
}

// Add notes a key. It may be called from any goroutine.
func (h *HandedKeys) Add(key sig.Key) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Contains(h.keys, key) {
		h.keys = append([]sig.Key{key}, h.keys[:min(len(h.keys), maxHanded-1)]...)
	}
}

// Latest gives them, in a list that must not be changed.
func (h *HandedKeys) Latest() []sig.Key {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.keys
}
