package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/receipt"
)

func (g *globals) signReceiptCommands() []*cobra.Command {
	return []*cobra.Command{
		g.signReceiptCommand(),
		g.signCommand(&cobra.Command{
			Use: "invocation [FILE]", Short: "Sign the receipt of one tool call",
			Long: "Sign the receipt of one tool call. Give tool_name, and args and result as any JSON: only their hashes are kept.\n" +
				"Optional: invocation_id, task_id, status, started_at, completed_at, args_hash, result_hash, invocation_origin.",
			Example: `  echo '{"tool_name":"search","args":{"q":"tides"},"result":["a"]}' | chit sign invocation`,
		}, signing{kind: "tool-invocation", sign: signInvocation}),
		g.signCommand(&cobra.Command{
			Use: "approval [FILE]", Short: "Sign a yes or no to one tool call",
			Long: "Sign a yes or no to one tool call; the gate is not told. Give tool_name, risk_level (0 to 4), verdict (approved\n" +
				"or denied), and args or args_hash. Optional: approval_id, requested_at, resolved_at, denied_reason, run_id.",
			Example: `  echo '{"tool_name":"pay","args":{"to":"acme"},"risk_level":4,"verdict":"approved"}' | chit sign approval`,
		}, signing{asOwner: true, kind: "approval-decision", sign: signApproval}),
		g.signCommand(&cobra.Command{
			Use: "grant [FILE]", Short: "Sign a standing delegation",
			Long: "Sign a standing delegation; the gate is not told. Give scope, a comma-separated list of tools. It is for this\n" +
				"home's agent and lasts an hour. Optional: delegate_id, delegate_public_key, grant_id, subject, subject_binding,\n" +
				"spend_ceiling, cadence_ms, issued_at, not_before, expires_at, max_token_ttl_ms.",
			Example: `  echo '{"scope":"search,fetch"}' | chit sign grant > grant.json`,
		}, signing{asOwner: true, kind: "standing-delegation", sign: signGrant}),
		g.signDelegationCommand(),
		g.signCommand(&cobra.Command{
			Use: "revocation [FILE]", Short: "Sign the end of a grant",
			Long:    "Sign the end of a grant; the gate is not told. Give the grant itself, or its grant_id. Optional: revoked_at.",
			Example: "  chit sign revocation grant.json > revocation.json",
		}, signing{asOwner: true, kind: "delegation-revocation", sign: signRevocation}),
		g.signAuthTokenCommand(),
	}
}

const maxExtraMembers = 100

func (g *globals) signReceiptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "receipt [FILE]", Short: "Sign the receipt of a task",
		Long: "Sign the receipt of a task. Give result, and prompt, of which only the hash is kept. Optional: task_id, status\n" +
			"(completed, failed or denied), tools_used, submitted_at, completed_at, memories_formed, prompt_hash, result_hash,\n" +
			"delegation_receipts, relay_task_id, delegated_scope, source_digest, source_projection, invocation_origin,\n" +
			"and up to 100 of your own, whose names start with x_.",
		Example: `  echo '{"prompt":"add 2 and 2","result":"4"}' | chit sign receipt > receipt.json` + "\n" +
			"  chit sign receipt task.json --nest receipt.json",
	}
	nested := cmd.Flags().StringArray("nest", nil, "the signed receipt `FILE` of a task that this one handed on; repeatable")
	return g.signCommand(cmd, signing{kind: "receipt", sign: func(d *draft) ([]byte, error) {
		var in struct {
			receipt.Execution
			Prompt string `json:"prompt"`
		}
		r := &in.Execution
		r.Extra = map[string][]byte{}
		for name, value := range d.Members() {
			if bytes.HasPrefix(name.Raw(), []byte("x_")) {
				r.Extra[name.Text()] = value
			}
		}
		if len(r.Extra) > maxExtraMembers {
			return nil, fmt.Errorf("not signed: it has more than %d members of your own; put them inside one", maxExtraMembers)
		}
		if err := cmp.Or(d.decode(&in, slices.Collect(maps.Keys(r.Extra))...), d.author(&r.Author)); err != nil {
			return nil, err
		}
		r.Prompt, r.Result = in.Prompt, d.Text("result") // which keeps half of a cut emoji as it is
		for _, path := range *nested {
			text, err := split.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if err := r.Nest(text); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		return r.Sign(d.by.key)
	}})
}

func (d *draft) author(a *receipt.Author) error {
	a.DeviceID = cmp.Or(a.DeviceID, d.by.device())
	return d.claim(&a.ID)
}

// device is the id under which the identity file registers p's key, if it does.
func (p *party) device() string {
	for _, device := range p.file.Devices {
		if strings.EqualFold(device.PublicKey, p.file.Key().String()) {
			return device.ID
		}
	}
	return ""
}

// hash sets a hash from the member that holds the value itself, if there is one.
func (d *draft) hash(member string, hash *string) error {
	value := d.Get(member)
	if value == nil {
		return nil
	}
	sum, err := receipt.HashValue(value)
	if err == nil && *hash != "" && *hash != sum {
		err = fmt.Errorf("not signed: %s_hash is not the hash of %[1]s", member)
	}
	*hash = sum
	return err
}

func (d *draft) require(members ...string) error {
	for _, name := range members {
		if d.Get(name).Missing() {
			return fmt.Errorf("not signed: it lacks %s", name)
		}
	}
	return nil
}

func signInvocation(d *draft) ([]byte, error) {
	var r receipt.Invocation
	err := cmp.Or(d.decode(&r, "args", "result"), d.author(&r.Author), d.hash("args", &r.ArgsHash), d.hash("result", &r.ResultHash))
	if err != nil {
		return nil, err
	}
	return r.Sign(d.by.key)
}

func signApproval(d *draft) ([]byte, error) {
	var r receipt.Approval
	if err := cmp.Or(d.decode(&r, "args"), d.require("risk_level", "verdict"), d.author(&r.Author), d.hash("args", &r.ArgsHash)); err != nil {
		return nil, err
	}
	return r.Sign(d.by.key)
}

// parties makes the signer the delegator and, when the owner names nobody, the agent the delegate.
func (d *draft) parties(p *governance.Parties) error {
	if d.asOwner && p.DelegateKey == (identity.Key{}) {
		agent, err := readIdentity(d.dir.Path(homedir.AgentFile))
		if err != nil {
			return err
		}
		if p.DelegateID == "" || p.DelegateID == agent.file.ID {
			p.DelegateID, p.DelegateKey = agent.file.ID, agent.file.Key()
		}
	}
	return d.claim(&p.DelegatorID)
}

func signGrant(d *draft) ([]byte, error) {
	var grant governance.Grant
	if err := cmp.Or(d.decode(&grant), d.require("scope"), d.parties(&grant.Parties)); err != nil {
		return nil, err
	}
	return grant.Sign(d.by.key)
}

func (g *globals) signDelegationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delegation [FILE]", Short: "Sign a delegation token, alone or under a grant",
		Long: "Sign a delegation token. Give scope, a comma-separated list of tools. It is for this home's agent and lasts an\n" +
			"hour, or as long as --grant allows. Optional: delegate_id, delegate_public_key, issued_at, not_before, expires_at.",
		Example: `  echo '{"scope":"search"}' | chit sign delegation --grant grant.json`,
	}
	grantFile := cmd.Flags().String("grant", "", "mint it under the grant in `FILE`, which it must fit")
	return g.signCommand(cmd, signing{asOwner: true, kind: "delegation-token", sign: func(d *draft) ([]byte, error) {
		var t governance.Token
		if *grantFile != "" {
			if err := d.underGrant(cmd, *grantFile, &t); err != nil {
				return nil, err
			}
		}
		if err := cmp.Or(d.decode(&t), d.require("scope"), d.parties(&t.Parties)); err != nil {
			return nil, err
		}
		return t.Sign(d.by.key)
	}})
}

// underGrant gives a token the defaults that follow from its grant.
func (d *draft) underGrant(cmd *cobra.Command, path string, t *governance.Token) error {
	var text canon.Value
	var grant governance.Grant
	if err := readMessage(cmd, path, &text, "grant_id", "max_token_ttl_ms"); err != nil {
		return err
	}
	if err := decodeMessage(path, text.Doc(), &grant); err != nil {
		return err
	}
	d.options.Grant = text
	t.Parties, t.GrantID = grant.Parties, grant.ID
	t.IssuedAt = cmp.Or(d.Int("issued_at"), time.Now().UnixMilli())
	t.ExpiresAt = max(t.IssuedAt, min(t.IssuedAt+grant.MaxTokenTTL, grant.ExpiresAt))
	return nil
}

func signRevocation(d *draft) ([]byte, error) {
	if d.Has("max_token_ttl_ms") {
		if key, _ := identity.ParseKey(d.Text("delegator_public_key")); key != d.by.file.Key() && d.by.hasHeld(key) {
			return nil, errors.New("not signed: only the key that made a grant can revoke it, and that key is retired; with the current identity file the grant no longer verifies")
		}
		d.Doc = canon.Value(d.AppendOnly(nil, "grant_id", "delegator_id", "delegator_public_key")).Doc()
	}
	var r governance.Revocation
	if err := cmp.Or(d.decode(&r), d.claim(&r.DelegatorID)); err != nil {
		return nil, err
	}
	return r.Sign(d.by.key)
}

func (g *globals) signAuthTokenCommand() *cobra.Command {
	var t identity.Token
	cmd := &cobra.Command{
		Use: "auth-token", Short: "Sign a short-lived pass for one audience",
		Example: "  chit sign auth-token --audience task:submit",
	}
	cmd.Flags().StringVar(&t.Audience, "audience", "", "the `NAME` of what it is for")
	cmd.Flags().StringVar(&t.DeviceID, "device", "", "the device `ID` that the receiver knows the key by")
	ttl := cmd.Flags().Duration("ttl", identity.TokenLifetime, "how long it lasts")
	_ = cmd.MarkFlagRequired("audience") // it was added just above
	return g.signCommand(cmd, signing{noInput: true, sign: func(d *draft) ([]byte, error) {
		if *ttl < time.Millisecond {
			return nil, errors.New("--ttl must be more than zero")
		}
		now := time.Now()
		t.ID, t.DeviceID = d.by.file.ID, cmp.Or(t.DeviceID, d.by.device())
		t.IssuedAt, t.ExpiresAt = now.UnixMilli(), now.Add(*ttl).UnixMilli()
		text, err := identity.SignToken(d.by.key, t)
		return []byte(text), err
	}})
}
