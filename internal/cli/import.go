package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/custody"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/ui"
)

type importFlags struct {
	setup
	asOwner, yes bool
	identityFile string
	iterations   int
	passphrase   secretSource
}

// maxIterations keeps a mistyped count from running for hours.
const maxIterations = 100_000_000

func (g *globals) importCommand() *cobra.Command {
	f := importFlags{passphrase: secretSource{what: "Motebit passphrase", flag: "--motebit-passphrase-file"}}
	cmd := &cobra.Command{
		Use:   "import DIR",
		Short: "Take over a Motebit identity, keeping its id",
		Long: "Take over the identity in a Motebit folder, which is left as it is. It becomes the agent, because its key may\n" +
			"have lain in the clear. With --as-owner it becomes the owner of a new home, and its key is rotated at once.",
		Example: "  chit identity import ~/.motebit\n  chit identity import ~/.motebit --as-owner --identity project/motebit.md",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			imported, err := f.read(cmd, args[0])
			if err != nil {
				return err
			}
			h, err := g.welcome(cmd, &f, imported)
			if err != nil {
				return err
			}
			return h.show(cmd, f.asJSON)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.asOwner, "as-owner", false, "make it the owner, under a new key")
	flags.BoolVar(&f.yes, "yes", false, "do not ask before replacing this home's agent")
	flags.StringVar(&f.identityFile, "identity", "", "its identity `FILE` (default motebit.md in DIR)")
	flags.StringVar(&f.passphrase.file, "motebit-passphrase-file", "", "read Motebit's passphrase from `FILE` instead of asking")
	flags.IntVar(&f.iterations, "iterations", custody.MotebitIterations, "the `COUNT` that MOTEBIT_PBKDF2_ITERATIONS was set to")
	f.flags(cmd)
	return cmd
}

func (f *importFlags) read(cmd *cobra.Command, dir string) (*party, error) {
	if f.iterations < 1 || f.iterations > maxIterations {
		return nil, fmt.Errorf("--iterations must be from 1 to %d", maxIterations)
	}
	source, err := custody.ReadMotebit(dir, f.iterations, func() (custody.Secret, error) { return f.passphrase.read(cmd) })
	if err != nil {
		return nil, err
	}
	var p *party
	switch beside := filepath.Join(dir, homedir.OwnerFile); {
	case f.identityFile != "":
		p, err = readIdentity(f.identityFile)
	case homedir.Exists(beside):
		p, err = readIdentity(beside)
	case source.IdentityFile != "":
		p, err = parseIdentity("the identity file in config.json", []byte(source.IdentityFile))
	default:
		p, err = remakeIdentity(source)
	}
	if err != nil {
		return nil, err
	}
	if p.key = source.Key; !sig.SameID(p.file.ID, source.ID) || p.file.Key() != p.key.PublicKey() {
		return nil, errors.New("the identity file names another id or key than config.json; pass the current one with --identity")
	}
	return p, p.sign()
}

func remakeIdentity(source *custody.MotebitHome) (*party, error) {
	key := source.Key.PublicKey()
	if sig.IsDerived(source.ID) && !key.Derives(source.ID) {
		return nil, errors.New("its id comes from an earlier key, so its identity file is needed; pass that with --identity")
	}
	file := identity.New(key, defaultOwnerName, unknownCreation())
	file.ID = source.ID
	if source.DeviceID != "" {
		file.Devices = []identity.Device{{ID: source.DeviceID, Name: source.DeviceID, PublicKey: key.String(), RegisteredAt: file.CreatedAt}}
	}
	return &party{file: file}, nil
}

func (g *globals) welcome(cmd *cobra.Command, f *importFlags, imported *party) (h *household, err error) {
	owner, agent := imported, (*party)(nil)
	if f.asOwner {
		err = owner.rotate("imported")
	} else if _, noHome := g.dir(); noHome == nil {
		return g.amend(cmd, func(h *household) error { return h.replaceAgent(cmd, f, imported) })
	} else {
		owner, err = newParty(defaultOwnerName)
		agent = imported
	}
	if err == nil {
		h, err = g.found(cmd, f.setup, owner, agent)
	}
	if err != nil {
		return nil, err
	}
	if f.asOwner {
		ui.Say(cmd, "Motebit's copy of the key is retired: what it signs from now on will not verify against the new %s", homedir.OwnerFile)
	}
	adviseSeed(cmd)
	return h, nil
}

// retiredDir keeps the identity files of earlier agents, which their receipts may need.
const retiredDir = "retired"

func (h *household) replaceAgent(cmd *cobra.Command, f *importFlags, next *party) error {
	old := h.agent
	switch {
	case sig.SameID(next.file.ID, h.owner.file.ID) || h.owner.hasHeld(next.file.Key()):
		return errors.New("that identity is this home's owner, and cannot be its agent too")
	case sig.SameID(next.file.ID, old.file.ID) && !next.hasHeld(old.file.Key()):
		return errors.New("this home has that identity already, and has rotated its key since")
	case !f.yes:
		if err := confirm(cmd, fmt.Sprintf("Replace the agent %s, and destroy its key?", old.file.ID)); err != nil {
			return err
		}
	}
	path := h.dir.Path(retiredDir, fmt.Sprintf("agent-%d.md", time.Now().UnixMilli()))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ui.Say(cmd, "the earlier agent's identity file is kept as %s", path)
	h.agent, h.keyring = next, h.keyring && !f.noKeyring
	return homedir.WriteFile(path, old.text)
}
