package cli

import (
	"fmt"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/printable"
)

func describeChanges(changes []policy.Change) string {
	var text strings.Builder
	for _, c := range changes {
		if c.Old != nil {
			fmt.Fprintf(&text, "- %s: %s\n", printable.Safe(c.Key), printable.Safe(string(c.Old)))
		}
		if c.New != nil {
			fmt.Fprintf(&text, "+ %s: %s\n", printable.Safe(c.Key), printable.Safe(string(c.New)))
		}
	}
	return text.String()
}
