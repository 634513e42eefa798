package policy

import "github.com/chit/chit/identity"

// A CommandRule is what the policy says of a command: a band, or "deny".
type CommandRule struct {
	Risk identity.Band
	Deny bool
}

// MarshalText gives the band's name, or "deny".
func (c CommandRule) MarshalText() ([]byte, error) {
	if c.Deny {
		return []byte("deny"), nil
	}
	return c.Risk.MarshalText()
}

// UnmarshalText accepts a band's name, or "deny".
func (c *CommandRule) UnmarshalText(text []byte) error {
	*c = CommandRule{Deny: string(text) == "deny"}
	if c.Deny {
		return nil
	}
	return c.Risk.UnmarshalText(text)
}

// files holds every file tool, and commands' operands and redirections.
type files struct {
	Read  fileLists `json:"read,omitzero"`
	Write fileLists `json:"write,omitzero"`
}

type fileLists struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}
