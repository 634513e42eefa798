package home

import (
	"filippo.io/age"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
)

// notifyUndecryptable names the entries whose payloads were encrypted to a key that the vault no longer holds.
func (h *Home) notifyUndecryptable(vault *custody.Vault) {
	var lost []governance.Range
	hasKey, extend := true, false
	// Damage to the log is for `chit doctor` to report.
	_, _ = audit.Read(audit.Folder(h.Dir.Path(homedir.LogDir)), audit.ReadOptions{Visit: func(r *audit.Entry, s *governance.State) {
		if r.Governance != nil {
			hasKey = decrypts(vault.Identities(), s.Governance.Recipient)
		}
		_, hasPayload := r.Sensitivity()
		switch {
		case hasKey:
			extend = false
		case hasPayload && extend:
			lost[len(lost)-1].Last = r.Index
		case hasPayload:
			lost, extend = append(lost, governance.Range{First: r.Index, Last: r.Index}), true
		}
	}})
	for _, run := range lost {
		h.notify("the arguments and results of entries %d to %d can no longer be opened, "+
			"since their key was in the old vault; the log itself is whole", run.First, run.Last)
	}
}

// decrypts tries the keys on an empty message, since they do not tell their recipients.
func decrypts(keys []age.Identity, recipient string) bool {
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
