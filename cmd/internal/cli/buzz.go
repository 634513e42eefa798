package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/buzz"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/oracle"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

const capabilityExample = `  chit buzz message --agent 0x2bb9...1b45 --chain 8453 --action exec.broadcast > message.txt
  chit buzz assemble message.txt --owner 0x32Cb...0811 --signature 0x86a5...3f1c > capability.json`

func (g *globals) buzzCommand() *cobra.Command {
	return ui.Group("buzz", "Make Oracle capabilities with an outside wallet, and serve Buzz clients",
		capabilityExample, capabilityMessageCommand(), capabilityAssembleCommand(), g.buzzServeCommand())
}

func capabilityMessageCommand() *cobra.Command {
	var (
		agentText          string
		chainIDs           []uint
		actions            []string
		ttl                time.Duration
		notBefore, expires ui.Time
		asJSON             bool
	)
	cmd := &cobra.Command{
		Use: "message --agent ADDR --chain N --action NAME", Aliases: []string{"preimage"}, Args: cobra.NoArgs,
		Short: "Print the text that a wallet must sign for a capability",
		Long: `Print the text that the owner's wallet must sign, with personal_sign, to let an
agent act. Sign it without its line break. A capability cannot be revoked, so it
lasts 24 hours at most.`,
		Example: capabilityExample,
		RunE: func(cmd *cobra.Command, _ []string) error {
			agent, err := addressFlag("agent", agentText)
			if err != nil {
				return err
			}
			now := time.Now()
			if expires.IsZero() {
				expires.Time = now.Add(ttl)
				if notBefore.After(now) {
					expires.Time = notBefore.Add(ttl)
				}
			}
			chains := make([]uint64, len(chainIDs))
			for i, id := range chainIDs {
				chains[i] = uint64(id)
			}
			request, err := buzz.NewRequest(agent, chains, actions, notBefore.Time, expires.Time)
			if err != nil {
				return err
			}
			if err := request.Bounded(now); err != nil {
				return fmt.Errorf("%w; change --ttl or --expires", err)
			}
			if len(chains) == 0 {
				ui.Say(cmd, "with no --chain, this allows every chain")
			}
			if len(actions) == 0 {
				ui.Say(cmd, "with no --action, this allows every action")
			}
			result := map[string]string{"agent": agent.String(), "conditions": request.Conditions, "message": request.Message()}
			return ui.Print(cmd, asJSON, result, request.Message())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&agentText, "agent", "", "the agent's `ADDR`")
	flags.UintSliceVar(&chainIDs, "chain", nil, "a chain id `N` that it may act on (repeats)")
	flags.StringArrayVar(&actions, "action", nil, "an action `NAME` that it may take (repeats)")
	flags.DurationVar(&ttl, "ttl", time.Hour, "how long it lasts")
	flags.Var(&expires, "expires", "when it ends, instead of --ttl")
	flags.Var(&notBefore, "not-before", "when it starts (default at once)")
	flags.BoolVar(&asJSON, "json", false, "print the agent, the conditions and the message as JSON")
	flags.Lookup("chain").DefValue = ""
	cmd.MarkFlagsMutuallyExclusive("ttl", "expires")
	return cmd
}

func capabilityAssembleCommand() *cobra.Command {
	var ownerText, signature string
	cmd := &cobra.Command{
		Use: "assemble [FILE | MESSAGE] --owner ADDR --signature HEX", Args: cobra.MaximumNArgs(1),
		Short: "Make a capability from that text and the wallet's signature",
		Long: `Check that the owner signed the message, and print the capability. The message
is the argument, the file that it names, or standard input.`,
		Example: capabilityExample,
		RunE: func(cmd *cobra.Command, args []string) error {
			owner, err := addressFlag("owner", ownerText)
			if err != nil {
				return err
			}
			signature = strings.TrimSpace(signature)
			if signature == "" {
				return errors.New("pass what the wallet answered with --signature")
			}
			request, err := readCapabilityMessage(cmd, args)
			if err != nil {
				return err
			}
			signature = "0x" + strings.TrimPrefix(signature, "0x")
			capability, err := request.Assemble(owner, signature)
			if err != nil {
				ui.Say(cmd, "%v", err)
				for _, ending := range []string{"\n", "\r\n"} {
					if signer, err := oracle.Recover(request.Message()+ending, signature); err == nil && evm.Address(signer) == owner {
						ui.Say(cmd, "the wallet signed the message with a line break at its end; sign it again without")
					}
				}
				return ui.ExitRefused
			}
			if err := request.Bounded(time.Now()); err != nil {
				ui.Say(cmd, "this capability will not verify: %v", err)
			}
			return printable.JSON(cmd.OutOrStdout(), capability)
		},
	}
	cmd.Flags().StringVar(&ownerText, "owner", "", "the `ADDR` of the wallet that signed")
	cmd.Flags().StringVar(&signature, "signature", "", "the wallet's signature, as `HEX`")
	cmd.Flags().Bool("json", false, "accepted for regularity: a capability is always JSON")
	return cmd
}

func addressFlag(name, text string) (evm.Address, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return evm.Address{}, fmt.Errorf("pass the %s's address with --%[1]s", name)
	}
	address, err := oracle.ParseAddress(text)
	if err != nil {
		return evm.Address{}, fmt.Errorf("--%s is %w", name, err)
	}
	return evm.Address(address), nil
}

func readCapabilityMessage(cmd *cobra.Command, args []string) (*buzz.Request, error) {
	var text []byte
	var err error
	switch {
	case len(args) == 0 && ui.IsTerminal(cmd.InOrStdin()):
		return nil, errors.New("give the text that `chit buzz message` printed, or a file that holds it")
	case len(args) == 0 || args[0] == "-":
		text, err = split.ReadText(cmd.InOrStdin())
	case strings.HasPrefix(args[0], oracle.CapabilityPrefix):
		text = []byte(args[0])
	default:
		text, err = split.ReadFile(args[0])
	}
	if err != nil {
		return nil, err
	}
	return buzz.ParseMessage(strings.TrimSpace(string(text)))
}
