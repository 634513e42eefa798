package cli

import (
	"fmt"
	"strings"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/ui"
)

func describeChanges(changes []policy.Change) string {
	var text strings.Builder
	for _, c := range changes {
		if c.Old != nil {
			fmt.Fprintf(&text, "- %s: %s\n", ui.Safe(c.Key), ui.Safe(string(c.Old)))
		}
		if c.New != nil {
			fmt.Fprintf(&text, "+ %s: %s\n", ui.Safe(c.Key), ui.Safe(string(c.New)))
		}
	}
	return text.String()
}
