package cli

import (
	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/ui"
)

// sayUnopened names the entries whose payloads were encrypted to a key that the vault no longer holds.
func sayUnopened(cmd *cobra.Command, h *household) {
	var lost []governance.Range
	held, extend := true, false
	c := &check.Run{Trust: new(check.Trust)}
	audit.Verify(c, audit.Folder(h.dir.Path(homedir.LogDir)), func(r *audit.Entry, s *governance.State) {
		if r.Governance != nil {
			held = opens(h.vault.Identities(), s.Governance.Recipient)
		}
		switch _, hasPayload := r.Sensitivity(); {
		case held:
			extend = false
		case hasPayload && extend:
			lost[len(lost)-1].Last = r.Index
		case hasPayload:
			lost, extend = append(lost, governance.Range{First: r.Index, Last: r.Index}), true
		}
	})
	for _, run := range lost {
		ui.Say(cmd, "the arguments and results of entries %d to %d can no longer be opened, since their key was in the old vault; the log itself is whole", run.First, run.Last)
	}
}

// opens tries the keys on an empty message, since they do not tell their recipients.
func opens(keys []age.Identity, recipient string) bool {
	to, err := age.ParseX25519Recipient(recipient)
	if err != nil {
		return false
	}
	sealed, err := payload.Seal(to)
	if err == nil {
		_, err = payload.Open(sealed, keys)
	}
	return err == nil
}
