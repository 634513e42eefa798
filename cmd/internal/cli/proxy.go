package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/cmd/internal/hook"
	"github.com/chit/chit/cmd/internal/mcp"
)

// serverFlags name an MCP server, and say how to reach it.
type serverFlags struct{ name, url, headerFile string }

// add makes a command take --name, and either --url or a server's command line, whose flags are its own.
func (f *serverFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "name", "", "the server's `NAME`: its tool T is mcp__NAME__T to the policy")
	cmd.Flags().StringVar(&f.url, "url", "", "reach the server at `URL`, over Streamable HTTP, instead of running it")
	cmd.Flags().StringVar(&f.headerFile, "header-file", "", "send the NAME: VALUE lines of the private `FILE` as headers to --url")
	cmd.Flags().SetInterspersed(false)
	cmd.Args = f.check
}

func (f *serverFlags) check(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0 && f.url == "" || f.name == "":
		return fmt.Errorf("name the server and give its command or --url: %s --name NAME -- PROGRAM ARGS", cmd.CommandPath())
	case len(args) > 0 && cmd.Flags().Changed("url"):
		return errors.New("give either --url or the server's command, not both")
	case cmd.Flags().Changed("header-file") && f.url == "":
		return errors.New("--header-file needs --url; a server that chit runs takes its credentials from the environment")
	}
	return mcp.CheckName(f.name)
}

func (f *serverFlags) server(cmd *cobra.Command, command []string) (mcp.Server, error) {
	if f.url == "" {
		return mcp.Server{Command: command}, nil
	}
	address, err := mcp.ParseURL(f.url)
	if err != nil || !cmd.Flags().Changed("header-file") {
		return mcp.Server{URL: address}, err
	}
	text, err := custody.ReadText(f.headerFile)
	if err != nil {
		return mcp.Server{}, fmt.Errorf("--header-file: %w", err)
	}
	header, err := mcp.ParseHeaders(string(text.Reveal()))
	if err != nil {
		return mcp.Server{}, fmt.Errorf("%s: %w", f.headerFile, err)
	}
	return mcp.Server{URL: address, Header: header}, nil
}

// baseFolder checks --base, and makes it absolute.
func baseFolder(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("--base %s is not a folder; name the one from which the server opens relative paths", path)
	}
	return filepath.Abs(path)
}

func (g *globals) proxyCommand() *cobra.Command {
	var p mcp.Proxy
	var from origin
	var target serverFlags
	cmd := &cobra.Command{
		Use:   "proxy --name NAME {--url URL | -- SERVER...}",
		Short: "Put an MCP server behind the gate",
		Long: "Run an MCP server, or reach one over HTTP, and offer it on standard input and output. Each tool call is decided\n" +
			"before the server sees it, secrets are taken out of what comes back, and each outcome gets a signed receipt.",
		Example: "  chit proxy --name files --base /srv/docs -- mcp-server-filesystem /srv/docs\n" +
			"  chit proxy --name bank --wait 45s --url https://bank.example/mcp --header-file bank.headers",
	}
	target.add(cmd)
	cmd.Flags().StringVar(&p.Base, "base", "", "the `FOLDER` from which the server opens relative paths, which guards otherwise refuse")
	mode := modeFlag(cmd)
	cmd.Flags().DurationVar(&p.Wait, "wait", 0, "hold a call that needs approval for up to `DURATION`, instead of refusing it at once")
	from.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if p.Wait < 0 || p.Wait > time.Hour {
			return errors.New("--wait may be from 0s to 1h")
		}
		p.Base, err = baseFolder(p.Base)
		if err != nil {
			return err
		}
		p.Server, err = target.server(cmd, args)
		if err != nil {
			return err
		}
		gate, err := g.connect(cmd)
		if err != nil {
			return err
		}
		defer gate.Close()
		// With SIGPIPE caught, a client that vanishes is an error, and open calls are still recorded.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		p.Gate = gate
		p.Name = target.name
		p.Mode = mode()
		p.Stderr = cmd.ErrOrStderr()
		p.Sender = from.sender
		p.Session = from.session
		p.Project = workingDir()
		if g.daemon == "" { // no hook leaves a call to a proxy that has a daemon
			p.Protect = hook.PrivateFiles()
		}
		return p.Run(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}
