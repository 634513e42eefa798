package cli

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
)

// installFlags are those of the commands that give the signer a key.
type installFlags struct{ replace, json bool }

func (f *installFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.replace, "replace", false, "set the present key aside, and use this one")
	jsonFlag(cmd, &f.json)
}

func (f *installFlags) store(g *globals, cmd *cobra.Command) (signer.Store, error) {
	store, err := g.signerStore(cmd)
	if err == nil && store.HasKey() && !f.replace {
		err = errors.New("the signer already has a key; --replace sets it aside")
	}
	return store, err
}

func install(cmd *cobra.Command, store signer.Store, wallet custody.Wallet, owner *home.Owner) error {
	kept, err := store.Install(wallet, owner.Vault)
	if kept != "" {
		ui.Say(cmd, "the earlier key is now %s; `chit signer import` takes it back", kept)
	}
	return err
}

func (f *installFlags) show(cmd *cobra.Command, wallet custody.Wallet) error {
	ui.Say(cmd, "the signer is locked until `chit signer unlock`")
	address := wallet.Address().String()
	return ui.Print(cmd, f.json, map[string]string{"address": address}, address)
}

func (g *globals) signerInitCommand() *cobra.Command {
	var f installFlags
	var account uint32
	cmd := &cobra.Command{
		Use: "init", Short: "Make an EVM key from the owner's recovery seed, sealed under the passphrase",
		Example: "  chit signer init", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := f.store(g, cmd)
			if err != nil {
				return err
			}
			origin, err := store.Origin()
			if err != nil {
				return err
			}
			if f.replace && !cmd.Flags().Changed("account") {
				account = origin.Next
			}
			owner, err := g.unlock(cmd)
			if err != nil {
				return err
			}
			wallet, err := owner.Key.Wallet(account)
			if err != nil {
				return err
			}
			if err := install(cmd, store, wallet, owner); err != nil {
				return err
			}
			origin = signer.Origin{Address: wallet.Address(), Owner: owner.Key.PublicKey(), Account: account, Next: max(origin.Next, account+1)}
			if err := store.SaveOrigin(origin); err != nil {
				return err
			}
			ui.Say(cmd, "the owner's present recovery seed restores this key, with `chit signer init --account %d`", account)
			return f.show(cmd, wallet)
		},
	}
	f.add(cmd)
	cmd.Flags().Uint32Var(&account, "account", 0, "make the seed's account `N` (default 0, or with --replace the next)")
	return cmd
}

func (g *globals) signerImportCommand() *cobra.Command {
	var f installFlags
	source := secretSource{what: "passphrase of the file to import", flag: "--source-passphrase-file"}
	cmd := &cobra.Command{
		Use:     "import FILE",
		Short:   "Take the EVM key from a key file, a geth keystore or Oracle's vault",
		Example: "  chit signer import key.txt\n  chit signer import ~/.config/oracle/signer/vault.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := f.store(g, cmd)
			if err != nil {
				return err
			}
			wallet, err := custody.ImportWallet(args[0], func() (custody.Secret, error) { return source.read(cmd) })
			if errors.Is(err, fs.ErrNotExist) && !homedir.Exists(args[0]) {
				err = errors.New("there is no such file to import; " +
					"if that was the key itself, put it in a file, and clear it from your shell's history")
			}
			if err != nil {
				return err
			}
			owner, err := g.unlock(cmd)
			if err != nil {
				return err
			}
			if err := install(cmd, store, wallet, owner); err != nil {
				return err
			}
			ui.Say(cmd, "the recovery seed cannot restore an imported key: before you fund it, run `chit signer backup FILE`")
			return f.show(cmd, wallet)
		},
	}
	f.add(cmd)
	cmd.Flags().StringVar(&source.file, "source-passphrase-file", "",
		"read the imported file's own passphrase from `FILE` instead of asking")
	return cmd
}

func (g *globals) signerBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Write a sealed copy of the EVM key, for another disk",
		Example: "  chit signer backup /media/usb/evm-key.age", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := g.signerStore(cmd)
			if err != nil {
				return err
			} else if !store.HasKey() {
				return signer.ErrNotSetUp
			}
			owner, err := g.unlock(cmd)
			if err != nil {
				return err
			}
			wallet, err := store.Open(owner.Vault)
			if err != nil {
				return err
			}
			if err := store.BackUp(wallet, owner.Vault, args[0]); err != nil {
				return err
			}
			ui.Say(cmd, "the copy opens only with today's passphrase, so keep that too; `chit signer import COPY` restores it")
			return nil
		},
	}
}
