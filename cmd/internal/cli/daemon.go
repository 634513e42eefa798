package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/daemon"
	"github.com/chit/chit/cmd/internal/serve"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/cmd/internal/witness"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/loopback"
	"github.com/chit/chit/internal/printable"
)

// daemonSocket is where in its home a daemon listens, unless it is told otherwise.
const daemonSocket = "daemon.sock"

type daemonFlags struct {
	listen, group, monitor string
	tlsCert, tlsKey        string
	rate                   int
	notifyFile             string
	webhook                *daemon.Webhook // read from that
	publishEvery           time.Duration
	check, json            bool
	console                consoleFlags
}

// A daemonReady is the line of `chit daemon --json`.
type daemonReady struct {
	Listen  string `json:"listen"`
	Monitor string `json:"monitor,omitzero"`
	Console string `json:"console,omitzero"`
	Home    string `json:"home"`
}

func (g *globals) daemonCommand() *cobra.Command {
	var f daemonFlags
	cmd := &cobra.Command{
		Use: "daemon", Short: "Serve the gate to senders that hold a token", Args: cobra.NoArgs,
		Long: `Serve the gate over HTTP until interrupted, so that the keys and the log can
belong to another user than the agent or, with TLS, to another machine. Commands
that ask or record reach it with --daemon ADDR --token-file FILE. It takes up
each newly sealed policy, erases payloads past their retention, and publishes
to witnesses.`,
		Example: "  chit daemon --check\n  chit daemon token bot -o bot.token\n  chit daemon --listen /run/chit/gate.sock --group agent",
		RunE:    func(cmd *cobra.Command, _ []string) error { return g.runDaemon(cmd, &f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&f.check, "check", false, "make the start-up checks and exit")
	flags.StringVar(&f.listen, "listen", "",
		"the `ADDR`: a socket's path, 127.0.0.1:PORT, or with TLS any HOST:PORT (default "+daemonSocket+" in the home)")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "serve other machines, with the certificate chain in this PEM `FILE`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "the PEM `FILE` of that certificate's key")
	flags.StringVar(&f.group, "group", "", "let the members of the system's `GROUP` use the socket")
	flags.StringVar(&f.monitor, "monitor", "", "also serve health and metrics, and nothing else, at a loopback `ADDR`")
	f.console.register(flags)
	flags.StringVar(&f.notifyFile, "notify-file", "", "post to the webhook whose URL is in `FILE` when a call waits")
	flags.IntVar(&f.rate, "rate", daemon.DefaultRate, "at most `N` requests a second from each sender")
	flags.DurationVar(&f.publishEvery, "publish-every", witness.DefaultInterval,
		"the `DURATION` between checkpoints sent to the home's witnesses; 0 for never")
	flags.BoolVar(&f.json, "json", false, "print the address as JSON once ready")
	cmd.AddCommand(g.daemonTokenCommand())
	return cmd
}

// socket checks the flags, and gives where they say to listen.
func (f *daemonFlags) socket(dir homedir.Dir) (*daemon.Socket, error) {
	if f.rate < 1 {
		return nil, errors.New("--rate must be at least 1")
	}
	if f.publishEvery != 0 && f.publishEvery < time.Second {
		return nil, errors.New("--publish-every must be at least 1s, or 0 for never")
	}
	if f.monitor != "" {
		if _, _, err := loopback.ParseAddr(f.monitor); err != nil {
			return nil, fmt.Errorf("--monitor: %w", err)
		}
	}
	config, err := f.tlsConfig()
	if err != nil {
		return nil, err
	}
	if config != nil && f.namesPort() {
		return daemon.NewTLSSocket(f.listen, config)
	}
	if config != nil && f.console.addr == "" {
		return nil, errors.New("with --tls-cert, name a HOST:PORT with --listen, and no --group")
	}
	if f.group != "" && f.listen == "" {
		return nil, errors.New("nobody else can reach a socket in the home; with --group, name another with --listen")
	}
	return daemon.NewSocket(cmp.Or(f.listen, "unix:"+dir.Path(daemonSocket)), f.group)
}

func (f *daemonFlags) namesPort() bool { return f.listen != "" && f.group == "" }

// tlsConfig is nil if no certificate is named.
func (f *daemonFlags) tlsConfig() (*tls.Config, error) {
	if f.tlsCert == "" && f.tlsKey == "" {
		return nil, nil
	}
	if f.tlsCert == "" || f.tlsKey == "" {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if _, err := custody.ReadShared(f.tlsKey); err != nil {
		return nil, fmt.Errorf("--tls-key: %w", err)
	}
	config, err := serve.LoadTLS(f.tlsCert, f.tlsKey)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return config, nil
}

func (f *daemonFlags) readWebhook(cmd *cobra.Command) error {
	if !cmd.Flags().Changed("notify-file") {
		return nil
	}
	if strings.Contains(f.notifyFile, "://") {
		return errors.New("it takes the name of a file, not the URL, which other users can see in a command line")
	}
	text, err := custody.ReadShared(f.notifyFile)
	if err != nil {
		return err
	}
	f.webhook, err = daemon.NewWebhook(string(text.Reveal()))
	return err
}

func (g *globals) runDaemon(cmd *cobra.Command, f *daemonFlags) error {
	h, err := g.openHome(cmd)
	if err != nil {
		return err
	}
	socket, err := f.socket(h.Dir)
	if err != nil {
		return err
	}
	if err := f.readWebhook(cmd); err != nil {
		return fmt.Errorf("--notify-file: %w", err)
	}
	opened, err := h.Gate(cmd.Context())
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := f.console.check(cmd, opened, h.Dir, f.tlsConfig); err != nil {
		return err
	}
	if err := f.checkTLS(); err != nil {
		return err
	}
	if risk := socket.Exposure(); risk != "" {
		ui.Say(cmd, "%s", risk)
	}
	ready := daemonReady{Listen: socket.Addr, Home: string(h.Dir)}
	if f.check {
		if err := socket.CheckGroup(); err != nil {
			return err
		}
		const text = "ready: the identities, the sealed policy, the agent's key and the log in %s are sound"
		return ui.Print(cmd, f.json, ready, fmt.Sprintf(text, printable.Safe(ready.Home)))
	}
	ctx, stop := ui.UntilInterrupted(cmd)
	defer stop()
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	server, err := daemon.New(ctx, daemon.Config{Gate: opened, Home: h.Dir, Rate: f.rate, Logger: logger, Now: time.Now})
	if err != nil {
		return err
	}
	// The live heap is so small that the collector would run every few commits.
	// Raising its percentage instead would multiply the cost of a large request.
	defer runtime.KeepAlive(make([]byte, 8<<20))
	return f.serve(ctx, cmd, server, socket)
}

func (f *daemonFlags) serve(ctx context.Context, cmd *cobra.Command, server *daemon.Server, socket *daemon.Socket) error {
	listener, err := socket.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := f.console.listen(ctx, server.Home); err != nil {
		return err
	}
	ready := daemonReady{Listen: serve.Addr(listener), Console: f.console.origin, Home: string(server.Home)}
	var monitor net.Listener
	if f.monitor != "" {
		monitor, err = serve.Listen(f.monitor)
		if err != nil {
			return fmt.Errorf("--monitor: %w", err)
		}
		defer monitor.Close()
		ready.Monitor = serve.Addr(monitor)
		server.Logger.Info("serving health and metrics", "address", ready.Monitor)
	}
	server.Logger.Info("listening", "address", ready.Listen)
	if f.json {
		if err := printable.JSON(cmd.OutOrStdout(), ready); err != nil {
			return err
		}
	}
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() error { return serve.Run(ctx, listener, server.Handler()) })
	if monitor != nil {
		jobs.Go(func() error { return serve.Run(ctx, monitor, server.Monitor()) })
	}
	jobs.Go(func() error { return f.console.serve(ctx, server.Gate, server.Home, server.Logger) })
	if f.webhook != nil {
		jobs.Go(func() error { server.Notify(ctx, f.webhook, f.console.origin); return nil })
	}
	jobs.Go(func() error { server.Maintain(ctx); return nil })
	jobs.Go(func() error { witness.Run(ctx, server.Home, f.publishEvery, server.Logger); return nil })
	defer server.Logger.Info("stopped")
	return jobs.Wait()
}
