package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/split"
)

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print the result as JSON")
}

// A microFlag is an amount in millionths of a dollar, which may be written in dollars as a policy's limits are.
type microFlag struct{ micro *int64 }

func (m microFlag) String() string { return strconv.FormatInt(*m.micro, 10) }
func (microFlag) Type() string     { return "int" }

func (m microFlag) Set(text string) error {
	micro, ok := money.ParseDollars(text)
	if !ok {
		var err error
		micro, err = strconv.ParseInt(text, 0, 64)
		if err != nil {
			return errors.New("write millionths of a dollar, such as 2500000, or dollars in quotes, such as '$2.50'")
		}
	}
	*m.micro = micro
	return nil
}

// setupFlags are those of every command that can make a home.
type setupFlags struct {
	home.Setup
	asJSON bool
}

func (s *setupFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.NoKeyring, "no-keyring", false,
		"keep the agent's key in an owner-only file, as a service with no desktop session needs")
	jsonFlag(cmd, &s.asJSON)
}

// roleFlag is --agent.
type roleFlag struct{ agent bool }

func (r *roleFlag) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.agent, "agent", false, "act on the agent's identity, not the owner's")
}

func (r *roleFlag) role() home.Role {
	if r.agent {
		return home.RoleAgent
	}
	return home.RoleOwner
}

// readFileOrStdin reads the text that an argument names, where "-" is standard input.
func readFileOrStdin(cmd *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return split.ReadText(cmd.InOrStdin())
	}
	return split.ReadFile(path)
}

// parseArg reads the file that an argument names, and parses it.
func parseArg[T any](cmd *cobra.Command, path string, parse func(name string, text []byte) (*T, error)) (*T, error) {
	text, err := readFileOrStdin(cmd, path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}
