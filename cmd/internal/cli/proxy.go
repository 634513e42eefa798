package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/mcp"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/printable"
)

// serverArgs makes a command take --name and a server's command line, whose flags are its own.
func serverArgs(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "name", "", "the server's `NAME`: its tool T is mcp__NAME__T to the policy")
	cmd.Flags().SetInterspersed(false)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || *name == "" {
			return fmt.Errorf("name the server and give its command: %s --name NAME -- PROGRAM ARGS", cmd.CommandPath())
		}
		return mcp.CheckName(*name)
	}
}

func (g *globals) proxyCommand() *cobra.Command {
	var p mcp.Proxy
	var from origin
	cmd := &cobra.Command{
		Use:   "proxy --name NAME -- SERVER...",
		Short: "Put an MCP server behind the gate",
		Long: "Run an MCP server and relay its standard input and output. Each tool call is decided before the server sees\n" +
			"it, secrets are taken out of what comes back, and each outcome gets a signed receipt in the log.",
		Example: "  chit proxy --name files -- mcp-server-filesystem /srv/docs\n  chit proxy --name bank --wait 45s -- ./bank-server",
	}
	serverArgs(cmd, &p.Name)
	mode := modeFlag(cmd)
	cmd.Flags().DurationVar(&p.Wait, "wait", 0, "hold a call that needs approval for up to `DURATION`, instead of refusing it at once")
	from.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if p.Wait < 0 || p.Wait > time.Hour {
			return errors.New("--wait may be from 0s to 1h")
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
		p.Gate, p.Command, p.Mode, p.Stderr = gate, args, mode(), cmd.ErrOrStderr()
		p.Sender, p.Session, p.Dir = from.sender, from.session, workingDir()
		return p.Run(ctx, cmd.InOrStdin(), cmd.OutOrStdout())
	}
	return cmd
}

func suggestCommand() *cobra.Command {
	var name string
	var timeout time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "suggest --name NAME -- SERVER...",
		Short: "Draft rules from an MCP server's list of tools",
		Long: "Start an MCP server, ask for its tools, and print a rule for each to review and put under tools: in the\n" +
			"policy. No tool is called, and nothing changes until `chit policy seal`.",
		Example: "  chit policy suggest --name files -- mcp-server-filesystem /srv/docs",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			rules, err := mcp.Suggest(ctx, name, args, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if asJSON {
				return printable.JSON(cmd.OutOrStdout(), map[string]any{"tools": rules})
			}
			if len(rules) == 0 {
				ui.Say(cmd, "the server has no tools")
				return nil
			}
			for _, rule := range rules {
				fmt.Fprint(cmd.OutOrStdout(), rule.YAML())
			}
			ui.Say(cmd, "these are guesses from the server's own words: "+
				"review them, add them under tools: in policy.yaml, then run `chit policy seal`")
			return nil
		},
	}
	serverArgs(cmd, &name)
	jsonFlag(cmd, &asJSON)
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "give up on the server after `DURATION`")
	return cmd
}
