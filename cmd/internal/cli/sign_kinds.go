package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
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
		}, signKind{kind: "tool-invocation", sign: signInvocation}),
		g.signApprovalCommand(),
		g.signGrantCommand(),
		g.signDelegationCommand(),
		g.signCommand(&cobra.Command{
			Use: "revocation [FILE]", Short: "Sign the end of a grant",
			Long:    "Sign the end of a grant; the gate is not told. Give the grant itself, or its grant_id. Optional: revoked_at.",
			Example: "  chit sign revocation grant.json > revocation.json",
		}, signKind{asOwner: true, kind: "delegation-revocation", sign: signRevocation}),
		g.signAuthTokenCommand(),
	}
}

func (g *globals) signReceiptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "receipt [FILE]", Short: "Sign the receipt of a task",
		Long: "Sign the receipt of a task. Give result, and prompt, of which only the hash is kept. Optional: task_id, status\n" +
			"(completed, failed or denied), tools_used, submitted_at, completed_at, memories_formed, prompt_hash, result_hash,\n" +
			"delegation_receipts, relay_task_id, delegated_scope, source_digest, source_projection, and invocation_origin\n" +
			"(user-tap, ai-loop, scheduled or agent-to-agent).",
		Example: `  echo '{"prompt":"add 2 and 2","result":"4"}' | chit sign receipt > receipt.json` + "\n" +
			"  chit sign receipt task.json --nest receipt.json",
	}
	nested := cmd.Flags().StringArray("nest", nil, "the signed receipt `FILE` of a task that this one delegated; repeatable")
	return g.signCommand(cmd, signKind{kind: "receipt", sign: func(in *signInput) ([]byte, error) {
		var r receipt.Execution
		if err := r.ReadDraft(in.Value()); err != nil {
			return nil, err
		}
		if err := in.setAuthor(&r.Author); err != nil {
			return nil, err
		}
		for _, path := range *nested {
			text, err := split.ReadFile(path)
			if err != nil {
				return nil, err
			}
			if err := r.Nest(text); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		return r.Sign(in.by.Key)
	}})
}

func (in *signInput) setAuthor(a *receipt.Author) error {
	a.DeviceID = cmp.Or(a.DeviceID, deviceID(in.by))
	return in.setSigner(&a.ID)
}

// deviceID is the id under which the identity file registers p's key, if it does.
func deviceID(p *home.Principal) string {
	for _, device := range p.File.Devices {
		if strings.EqualFold(device.PublicKey, p.File.Key().String()) {
			return device.ID
		}
	}
	return ""
}

func signInvocation(in *signInput) ([]byte, error) {
	var r receipt.Invocation
	if err := r.ReadDraft(in.Value()); err != nil {
		return nil, err
	}
	if err := in.setAuthor(&r.Author); err != nil {
		return nil, err
	}
	return r.Sign(in.by.Key)
}

// setParties makes the signer the delegator and, when the owner names nobody, the agent the delegate.
func (in *signInput) setParties(p *governance.Parties) error {
	if in.asOwner && p.DelegateKey == (identity.Key{}) {
		agent, err := in.home.Identity(home.RoleAgent)
		if err != nil {
			return err
		}
		if p.DelegateID == "" || p.DelegateID == agent.File.ID {
			p.DelegateID, p.DelegateKey = agent.File.ID, agent.File.Key()
		}
	}
	return in.setSigner(&p.DelegatorID)
}

func (g *globals) signGrantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant [FILE]", Short: "Sign a standing delegation",
		Long: "Sign a standing delegation; the gate is not told. Give scope, a comma-separated list of tools. It is for this\n" +
			"home's agent and lasts an hour. Optional: delegate_id, delegate_public_key, grant_id, subject, subject_binding,\n" +
			"spend_ceiling, cadence_ms, issued_at, not_before, expires_at, max_token_ttl_ms.",
		Example: `  echo '{"scope":"search,fetch"}' | chit sign grant > grant.json`,
	}
	// Once for all the drafts, since it takes the home's lock and may read the whole log.
	view := sync.OnceValues(func() (*gate.View, error) { return g.view(cmd) })
	return g.signCommand(cmd, signKind{asOwner: true, kind: "standing-delegation", sign: func(in *signInput) ([]byte, error) {
		var grant governance.Grant
		if err := grant.ReadDraft(in.Value()); err != nil {
			return nil, err
		}
		if err := in.setParties(&grant.Parties); err != nil {
			return nil, err
		}
		if grant.ID == "" {
			// A home whose gate cannot start can still sign, for another gate.
			if v, err := view(); err == nil {
				grant.ID = v.State.Governance.NewGrantID()
			}
		}
		return grant.Sign(in.by.Key)
	}})
}

func (g *globals) signDelegationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delegation [FILE]", Short: "Sign a delegation token, alone or under a grant",
		Long: "Sign a delegation token. Give scope, a comma-separated list of tools. It is for this home's agent and lasts an\n" +
			"hour, or as long as --grant allows. Optional: delegate_id, delegate_public_key, issued_at, not_before, expires_at.",
		Example: `  echo '{"scope":"search"}' | chit sign delegation --grant grant.json`,
	}
	grantFile := cmd.Flags().String("grant", "", "mint it under the grant in `FILE`, which it must fit")
	return g.signCommand(cmd, signKind{asOwner: true, kind: "delegation-token", sign: func(in *signInput) ([]byte, error) {
		grant, err := in.readGrant(cmd, *grantFile)
		if err != nil {
			return nil, err
		}
		var t governance.Token
		if err := t.ReadDraft(in.Value(), grant); err != nil {
			return nil, err
		}
		if err := in.setParties(&t.Parties); err != nil {
			return nil, err
		}
		return t.Sign(in.by.Key)
	}})
}

// readGrant reads the grant that a token must fit. With no path it gives nil.
func (in *signInput) readGrant(cmd *cobra.Command, path string) (*governance.Grant, error) {
	if path == "" {
		return nil, nil
	}
	text, err := readFileOrStdin(cmd, path)
	if err != nil {
		return nil, err
	}
	doc, err := canon.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", path, err)
	}
	for _, name := range []string{"grant_id", "max_token_ttl_ms"} {
		if doc.Get(name).Missing() {
			return nil, fmt.Errorf("%s lacks %s, so it is not the file that this step takes; see --help", path, name)
		}
	}
	grant := new(governance.Grant)
	if err := doc.Value().Decode(grant); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in.options.Grant = doc.Value()
	return grant, nil
}

func signRevocation(in *signInput) ([]byte, error) {
	var r governance.Revocation
	if err := r.ReadDraft(in.Value()); err != nil {
		return nil, err
	}
	if r.DelegatorKey != in.by.File.Key() && in.by.HasHeld(r.DelegatorKey) {
		return nil, errors.New("not signed: only the key that made a grant can revoke it, and that key is retired; " +
			"with the current identity file the grant no longer verifies")
	}
	if err := in.setSigner(&r.DelegatorID); err != nil {
		return nil, err
	}
	return r.Sign(in.by.Key)
}

func (g *globals) signAuthTokenCommand() *cobra.Command {
	var t identity.Token
	cmd := &cobra.Command{
		Use: "auth-token", Short: "Sign a short-lived token for one audience",
		Example: "  chit sign auth-token --audience task:submit",
	}
	cmd.Flags().StringVar(&t.Audience, "audience", "", "the `NAME` of what it is for")
	cmd.Flags().StringVar(&t.DeviceID, "device", "", "the device `ID` that the receiver knows the key by")
	ttl := cmd.Flags().Duration("ttl", 5*time.Minute, "how long it lasts")
	_ = cmd.MarkFlagRequired("audience") // it was added just above
	return g.signCommand(cmd, signKind{noInput: true, sign: func(in *signInput) ([]byte, error) {
		if *ttl < time.Millisecond {
			return nil, errors.New("--ttl must be more than zero")
		}
		now := time.Now()
		t.ID, t.DeviceID = in.by.File.ID, cmp.Or(t.DeviceID, deviceID(in.by))
		t.IssuedAt, t.ExpiresAt = now.UnixMilli(), now.Add(*ttl).UnixMilli()
		text, err := identity.SignToken(in.by.Key, t)
		return []byte(text), err
	}})
}
