package cli

import (
	"cmp"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
)

// senderNames turns the log's pseudonyms back into the names in policy.yaml, and leaves any other as it is.
// That file need not be trusted: a name counts only if it gives the very pseudonym.
func senderNames(home homedir.Dir) func(pseudonym string) string {
	names := map[string]string{}
	text, _ := split.ReadFile(home.Path(homedir.DraftFile))
	draft, _ := policy.Parse(text)
	pseudonyms, err := gate.LoadPseudonyms(string(home))
	if err == nil && draft != nil {
		for name := range draft.Senders {
			names[pseudonyms.Sender(name)] = name
		}
	}
	return func(pseudonym string) string { return cmp.Or(names[pseudonym], pseudonym) }
}
