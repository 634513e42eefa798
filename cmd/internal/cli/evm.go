package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/node"
	"github.com/chit/chit/internal/split"
)

func (g *globals) txCommand() *cobra.Command {
	return ui.Group("tx", "Prepare, check, send and prove EVM transactions",
		"  chit tx prepare --rpc URL --to ADDR --value 1000 -o pay.json\n  chit tx send pay.json",
		g.prepareCommand(), g.txCheckCommand(), g.attestCommand(), g.txGrantCommand(), g.sendCommand(), g.txListCommand(), g.proveCommand())
}

func (g *globals) signerCommand() *cobra.Command {
	return ui.Group("signer", "Keep an EVM key that signs only what the gate allows",
		"  chit signer init\n  chit signer unlock\n  chit signer serve --rpc URL",
		g.signerInitCommand(), g.signerImportCommand(), g.signerBackupCommand(), g.signerDoctorCommand(),
		g.signerLockCommand(), g.signerUnlockCommand(), g.signerServeCommand())
}

// nodeFlags name a node, by its URL or by a file that holds it.
type nodeFlags struct{ name, url, file string }

func (f *nodeFlags) add(cmd *cobra.Command, name, what string) {
	f.name = name
	cmd.Flags().StringVar(&f.url, name, "", "the JSON-RPC `URL` of "+what)
	cmd.Flags().StringVar(&f.file, name+"-file", "", "read that URL from `FILE`, when it holds a key")
	cmd.MarkFlagsMutuallyExclusive(name, name+"-file")
}

// client is nil if neither flag was given.
func (f *nodeFlags) client() (*node.Client, error) {
	if f.url == "" && f.file == "" {
		return nil, nil
	}
	return f.required()
}

func (f *nodeFlags) required() (*node.Client, error) {
	if f.file == "" {
		return node.New(f.url)
	}
	if strings.Contains(f.file, "://") {
		return nil, fmt.Errorf("--%s-file takes the name of a file that holds the URL, not the URL", f.name)
	}
	text, err := split.ReadFile(f.file)
	if err != nil {
		return nil, fmt.Errorf("--%s-file: %w", f.name, err)
	}
	return node.New(string(text))
}

// amountFlag and accountFlag leave their variable nil unless the flag is given.
func amountFlag(cmd *cobra.Command, into **evm.Amount, name, usage string) {
	optionalFlag(cmd, into, evm.ParseAmount, name, usage)
}

func accountFlag(cmd *cobra.Command, into **evm.Address, name, usage string) {
	optionalFlag(cmd, into, evm.ParseAddress, name, usage)
}

// tokensFlag gathers each TOKEN=UNITS that is given.
func tokensFlag(cmd *cobra.Command, name, usage string) map[evm.Address]evm.Amount {
	given := map[evm.Address]evm.Amount{}
	cmd.Flags().Func(name, usage, func(text string) error {
		address, units, _ := strings.Cut(text, "=")
		token, err := evm.ParseAddress(address)
		if err != nil {
			return err
		}
		if _, twice := given[token]; twice {
			return fmt.Errorf("it names %s twice", token)
		}
		given[token], err = evm.ParseAmount(units)
		return err
	})
	return given
}

func optionalFlag[T any](cmd *cobra.Command, into **T, parse func(string) (T, error), name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		value, err := parse(text)
		*into = &value
		return err
	})
	cmd.SetFlagErrorFunc(withoutValue)
}

// withoutValue keeps a refused value out of the message: a private key looks much like an address.
func withoutValue(cmd *cobra.Command, err error) error {
	if refused, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		err = fmt.Errorf("--%s: %w", refused.GetFlag().Name, refused.Unwrap())
	}
	return cmd.Root().FlagErrorFunc()(cmd, err)
}
