// Package origin names logs. A log's origin is the first line of its checkpoints.
package origin

import (
	"strings"

	"github.com/google/uuid"

	"github.com/chit/chit/internal/sig"
)

const prefix = "chit/"

// New names a new log.
func New() string { return prefix + strings.ReplaceAll(uuid.NewString(), "-", "") }

// Valid reports whether name is one that New could give.
func Valid(name string) bool {
	var id [16]byte
	digits, ok := strings.CutPrefix(name, prefix)
	return ok && sig.DecodeHex(id[:], []byte(digits))
}
