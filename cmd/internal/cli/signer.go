package cli

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/printable"
)

func (g *globals) signerStore(cmd *cobra.Command) (signer.Store, error) {
	h, err := g.openHome(cmd)
	if err != nil {
		return signer.Store{}, err
	}
	return signer.Store{Home: h.Dir}, h.CheckInitialized(cmd.Context())
}

func (g *globals) signerLockCommand() *cobra.Command {
	return &cobra.Command{
		Use: "lock", Short: "Stop all signing and end any session; needs no passphrase", Example: "  chit signer lock", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := g.signerStore(cmd)
			if err == nil {
				err = store.Lock()
			}
			if err == nil {
				ui.Say(cmd, "the signer is locked")
			}
			return err
		},
	}
}

// openWallet gives the key with its owner: the one whose vault the same passphrase opens.
func (g *globals) openWallet(cmd *cobra.Command, store signer.Store) (w custody.Wallet, whose identity.Key, err error) {
	if !store.HasKey() {
		return w, whose, signer.ErrNotSetUp
	}
	owner, err := g.unlock(cmd)
	if err != nil {
		return w, whose, err
	}
	w, err = store.Open(owner.Vault)
	if err == nil {
		err = store.CheckRecoverable(w.Address(), owner.Key.PublicKey())
	}
	return w, owner.Key.PublicKey(), err
}

func (g *globals) signerUnlockCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unlock", Short: "Let the signer serve again", Example: "  chit signer unlock", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store, err := g.signerStore(cmd)
			if err != nil {
				return err
			}
			wallet, _, err := g.openWallet(cmd, store)
			if err == nil {
				err = store.Unlock(wallet)
			}
			if err == nil {
				ui.Say(cmd, "the signer for %s is unlocked; it signs only during `chit signer serve`", wallet.Address())
			}
			return err
		},
	}
}

type signerServeFlags struct {
	node    nodeFlags
	listen  string
	seconds uint32
	json    bool
}

func (g *globals) signerServeCommand() *cobra.Command {
	f := new(signerServeFlags)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Open the key for a while, and sign what the gate allows",
		Long: `Open the key for a while, and sign and broadcast what the gate allows.

Each transaction needs the owner's confirmation, unless all of these hold: ` + signer.OptInVariable + `=1
is set here, the policy has evm.unattended, and the request has a live grant and a signed trigger.`,
		Example: "  chit signer serve --rpc http://127.0.0.1:8545 --session-seconds 300",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return g.serveSigner(cmd, f) },
	}
	f.node.add(cmd, "rpc", "the node to broadcast through")
	cmd.MarkFlagsOneRequired("rpc", "rpc-file")
	cmd.Flags().Uint32Var(&f.seconds, "session-seconds", 120, "exit after `N` seconds, at most 3600")
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `ADDR`, or unix:PATH")
	jsonFlag(cmd, &f.json)
	return cmd
}

func (g *globals) serveSigner(cmd *cobra.Command, f *signerServeFlags) (err error) {
	life := time.Duration(f.seconds) * time.Second
	if life == 0 || life > signer.MaxSession {
		return fmt.Errorf("--session-seconds is from 1 to %.0f", signer.MaxSession.Seconds())
	}
	s := &signer.Signer{OptIn: os.Getenv(signer.OptInVariable) == "1"}
	s.Store, err = g.signerStore(cmd)
	if err != nil {
		return err
	}
	switch {
	case !s.Store.HasKey():
		return signer.ErrNotSetUp
	case s.Store.UnlockID() == "":
		return signer.ErrLocked
	}
	guards, err := g.txGuards(cmd)
	if err != nil {
		return err
	}
	s.Node, err = f.node.required()
	if err != nil {
		return err
	}
	if err := guards.checkNode(cmd, s.Node); err != nil {
		return err
	}
	s.Wallet, s.Anchor.Owner, err = g.openWallet(cmd, s.Store)
	if err != nil {
		return err
	}
	s.Gate, err = g.openGate(cmd)
	if err != nil {
		return err
	}
	defer s.Gate.Close()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = s.Serve(ctx, f.listen, life, func(r signer.Report) {
		if f.json {
			_ = printable.JSON(cmd.OutOrStdout(), r) // the session file says the same
		}
		ui.Say(cmd, "signing for %s at %s until %s", s.Wallet.Address(), r.Addr, check.Time(r.ExpiresAt))
	})
	if err == nil {
		ui.Say(cmd, "the session has ended")
	}
	return err
}
