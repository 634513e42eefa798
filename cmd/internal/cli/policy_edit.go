package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/verifycli"
	"github.com/chit/chit/governance/policy"
)

// An unchangedDraft is a policy.yaml that says the same as the sealed policy.
type unchangedDraft struct {
	path          string
	text          []byte
	policy        *policy.Policy
	sealedVersion int
}

// readUnchangedDraft is for a command that edits the draft and seals it. Anything can edit the draft, and that must not be signed too.
func (g *globals) readUnchangedDraft(cmd *cobra.Command) (*unchangedDraft, error) {
	view, err := g.view(cmd)
	if err != nil {
		return nil, err
	}
	path, text, err := g.readDraft(cmd, nil)
	if err != nil {
		return nil, err
	}
	draft, err := verifycli.ParsePolicy(path, text)
	if err != nil {
		return nil, err
	}
	changes, err := policy.Diff(&view.State.Governance.Policy, draft, view.Pseudonyms.Sender)
	if err != nil {
		return nil, err
	}
	if len(changes) > 0 {
		return nil, fmt.Errorf("%s has changes that are not sealed, such as %.80q; see them with `chit policy check`, then seal or undo them",
			path, changes[0].Key)
	}
	return &unchangedDraft{path: path, text: text, policy: draft, sealedVersion: view.State.Governance.Version()}, nil
}

// sealEdit seals one change to policy.yaml. Anything else in that file which is not yet sealed must not ride along.
func (g *globals) sealEdit(cmd *cobra.Command, how sealFlags, edit func([]byte) ([]byte, error)) error {
	d, err := g.readUnchangedDraft(cmd)
	if err != nil {
		return err
	}
	text, err := edit(d.text)
	if err != nil {
		return err
	}
	how.inPassing = d.sealedVersion == 1
	return g.sealPolicy(cmd, d.path, text, how)
}
