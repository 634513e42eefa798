package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chit/chit/cmd/internal/console"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/internal/homedir"
)

// consoleFlags are the daemon's flags for the approvers' page. Without --console each method does nothing.
type consoleFlags struct {
	addr, url string

	address  *console.Address // once checked
	listener net.Listener     // once open
	origin   string
}

func (f *consoleFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.addr, "console", "", "also serve the approvers' page at `ADDR`, such as 127.0.0.1:8700")
	flags.StringVar(&f.url, "console-url", "",
		"the `URL` at which browsers reach that page (default the sealed one, else http://localhost:PORT)")
}

// check holds the flags to the sealed policy.
func (f *consoleFlags) check(cmd *cobra.Command, opened *gate.Gate, home homedir.Dir, tlsConfig func() (*tls.Config, error)) error {
	if f.addr == "" && f.url != "" {
		return errors.New("--console-url goes with --console ADDR")
	}
	if f.addr == "" {
		return nil
	}
	snapshot, err := opened.Snapshot(cmd.Context())
	if err != nil {
		return err
	}
	// The gate must still start, and the page can still deny and disarm.
	if err := console.CheckKey(home, snapshot.Governance.Quorum); err != nil {
		ui.Say(cmd, "warning: %v", err)
	}
	secure, err := tlsConfig()
	if err != nil {
		return err
	}
	f.address, err = console.NewAddress(f.addr, f.url, snapshot.Governance.Quorum, secure)
	return err
}

// checkTLS refuses a certificate that nothing would use.
func (f *daemonFlags) checkTLS() error {
	usedByConsole := f.console.address != nil && f.console.address.UsesTLS()
	if f.tlsCert != "" && !f.namesPort() && !usedByConsole {
		return errors.New("nothing would use --tls-cert: give an https --console-url, or a HOST:PORT with --listen")
	}
	return nil
}

// listen opens the console's address, and sets its origin.
func (f *consoleFlags) listen(ctx context.Context, home homedir.Dir) (err error) {
	if f.address == nil {
		return nil
	}
	f.listener, f.origin, err = f.address.Listen(ctx)
	if err != nil {
		return err
	}
	return console.NoteOrigin(home, f.origin)
}

func (f *consoleFlags) serve(ctx context.Context, opened *gate.Gate, home homedir.Dir, logger *slog.Logger) error {
	if f.listener == nil {
		return nil
	}
	logger.Info("serving the console", "url", f.origin)
	server := console.New(console.Config{Gate: opened, Home: home, Origin: f.origin, Logger: logger, Now: time.Now})
	return serve.Run(ctx, f.listener, server.Handler())
}
