package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/buzzserver"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

type buzzServeFlags struct {
	config                        buzzserver.Config
	listen, declaration, identity string
	owners                        []string
	json                          bool
}

func (g *globals) buzzServeCommand() *cobra.Command {
	var f buzzServeFlags
	cmd := &cobra.Command{
		Use: "serve", Args: cobra.NoArgs,
		Short: "Answer Buzz clients on this machine, with no key",
		Long: `Serve the public routes for Buzz clients until interrupted. The server holds no
key and accepts none. It judges by its own clock and by --owner, and it keeps a
log of its own, apart from the gate's. GET /public/buzz lists the routes.`,
		Example: "  chit buzz serve --owner 0x32Cb...0811 --declaration transparency.json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := g.openHome(cmd)
			if err != nil {
				return err
			}
			f.config.Log, err = filepath.Abs(cmp.Or(f.config.Log, h.Dir.Path("buzz", "audit.jsonl")))
			if err != nil {
				return err
			}
			// The server knows only a folder that holds a checkpoint, which this one may not have yet.
			if homedir.Within(h.Dir.Path(homedir.LogDir), f.config.Log) {
				return errors.New("--log names a file in the gate's log, which clients may not write to; choose another")
			}
			if err := f.read(cmd); err != nil {
				return err
			}
			return f.serve(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8799", "a loopback `ADDR`, or unix:PATH")
	flags.StringArrayVar(&f.owners, "owner", nil, "the `ADDR` of a wallet whose capabilities and grants count (repeats)")
	flags.StringVar(&f.config.Log, "log", "", "the `FILE` of the public audit stream (default buzz/audit.jsonl in the home)")
	flags.StringVar(&f.declaration, "declaration", "", "a signed transparency declaration `FILE` to publish")
	flags.StringArrayVar(&f.config.DeclarationTrust.Keys, "key", nil, "the public `KEY` that must have signed the declaration")
	flags.StringVar(&f.identity, "identity", "", "the identity `FILE` of the declaration's signer, if its key has changed")
	flags.IntVar(&f.config.PerMinute, "rate", buzzserver.DefaultPerMinute, "at most `N` requests a minute, from all clients together")
	flags.BoolVar(&f.json, "json", false, "print the address as JSON once listening")
	return cmd
}

// read completes the configuration from the flags and the files that they name.
func (f *buzzServeFlags) read(cmd *cobra.Command) (err error) {
	if f.config.PerMinute < 1 {
		return errors.New("--rate must be at least 1")
	}
	for _, text := range f.owners {
		owner, err := addressFlag("owner", text)
		if err != nil {
			return err
		}
		f.config.Owners = append(f.config.Owners, owner)
	}
	if cmd.Flags().Changed("identity") {
		text, err := split.ReadFile(f.identity)
		if err != nil {
			return err
		}
		f.config.DeclarationTrust.Identities = [][]byte{text}
	}
	if cmd.Flags().Changed("declaration") {
		f.config.Declaration, err = split.ReadFile(f.declaration)
	}
	return err
}

func (f *buzzServeFlags) serve(cmd *cobra.Command) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := serve.Listen(f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	s, err := buzzserver.New(f.config)
	if err != nil {
		return err
	}
	if len(f.owners) == 0 {
		ui.Say(cmd, "with no --owner, no capability or grant will be valid")
	}
	if f.config.Declaration == nil {
		ui.Say(cmd, "with no --declaration, none is published")
	}
	ui.Say(cmd, "listening on %s", serve.Addr(listener))
	if f.json {
		err = printable.JSON(cmd.OutOrStdout(), map[string]string{"listen": serve.Addr(listener), "log": f.config.Log})
	}
	if err == nil {
		err = serve.Run(ctx, listener, s)
	}
	return errors.Join(err, s.Close())
}
