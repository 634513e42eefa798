package cli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/ui"
	"github.com/chit/chit/receipt"
)

func (g *globals) signStatementCommands() []*cobra.Command {
	return []*cobra.Command{
		g.signCommand(&cobra.Command{
			Use: "deletion [FILE]", Short: "Sign a certificate that a record was deleted, or a log cut",
			Long: "Sign a deletion certificate; nothing is deleted. For one record give target_id and sensitivity. Optional: reason\n" +
				"(user_request), deleted_at, delegation_receipt_id. For a flush add flushed_to (expire or memory_node), and\n" +
				"optionally memory_node_id and flushed_at. For a log that was cut give store_id and horizon_ts; optional: issued_at,\n" +
				`and "subject":{"kind":"operator"}.` + "\n\nReasons:\n  " + strings.Join(receipt.DeletionReasons(), "\n  "),
			Example: `  echo '{"target_id":"note-7","sensitivity":"medical"}' | chit sign deletion`,
		}, signing{kind: "deletion-certificate", sign: signDeletion}),
		g.signCommand(&cobra.Command{
			Use: "retention [FILE]", Short: "Sign a manifest of how long each store keeps records",
			Long: "Sign a retention manifest. Give stores, each with store_id, store_name and shape. No period may exceed the ceilings:\n" +
				"personal 365 days, medical and financial 90, secret 30. Optional: pre_classification_default_sensitivity, honest_gaps.",
			Example: `  echo '{"stores":[{"store_id":"notes","store_name":"Notes","shape":{"kind":"mutable_pruning",` + "\n" +
				`    "max_retention_days_by_sensitivity":{"personal":90,"secret":7}}}]}' | chit sign retention`,
		}, signing{asOwner: true, kind: "retention-manifest", sign: signRetention}),
		g.signCommand(&cobra.Command{
			Use: "transparency [FILE]", Short: "Sign a declaration of what an operator collects and shares",
			Long:    "Sign a transparency declaration. Give content, any JSON object, or an earlier declaration to renew.",
			Example: `  echo '{"content":{"declared_collected_pii":[],"honest_gaps":[]}}' | chit sign transparency`,
		}, signing{asOwner: true, kind: "transparency-declaration", sign: signTransparency}),
		g.signContentCommand(), g.signCredentialCommand(), g.signPresentationCommand(),
	}
}

// fromMillis leaves a time that was not given as the zero time.
func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

func signDeletion(d *draft) ([]byte, error) {
	if d.Get("kind").Is(receipt.Horizon) || !d.Has("kind") && d.Has("store_id") {
		return signCut(d)
	}
	var in struct {
		Kind                string `json:"kind"`
		TargetID            string `json:"target_id"`
		Sensitivity         string `json:"sensitivity"`
		Reason              string `json:"reason"`
		DeletedAt           int64  `json:"deleted_at"`
		FlushedAt           int64  `json:"flushed_at"`
		FlushedTo           string `json:"flushed_to"`
		MemoryNodeID        string `json:"memory_node_id"`
		DelegationReceiptID string `json:"delegation_receipt_id"`
	}
	if err := cmp.Or(d.decode(&in), d.require("target_id", "sensitivity")); err != nil {
		return nil, err
	}
	if in.FlushedTo != "" || in.MemoryNodeID != "" || in.FlushedAt != 0 {
		if in.Kind = cmp.Or(in.Kind, receipt.Flush); in.Kind != receipt.Flush {
			return nil, fmt.Errorf("not signed: only a %s has flushed_to, flushed_at or memory_node_id", receipt.Flush)
		}
	}
	flushedTo := "expire"
	if in.MemoryNodeID != "" {
		flushedTo = "memory_node"
	}
	if cmp.Or(in.FlushedTo, flushedTo) != flushedTo {
		return nil, errors.New("not signed: flushed_to is memory_node, with a memory_node_id, or expire, without one")
	}
	return receipt.SignDeletion(d.by.key, d.by.file.ID, receipt.Deletion{
		Kind: in.Kind, TargetID: in.TargetID, Sensitivity: in.Sensitivity, Reason: cmp.Or(in.Reason, "user_request"),
		At: fromMillis(cmp.Or(in.FlushedAt, in.DeletedAt)), MemoryNodeID: in.MemoryNodeID, DelegationReceiptID: in.DelegationReceiptID,
	})
}

func signCut(d *draft) ([]byte, error) {
	var in struct {
		StoreID  string `json:"store_id"`
		Before   int64  `json:"horizon_ts"`
		IssuedAt int64  `json:"issued_at"`
		Subject  struct {
			Kind       string `json:"kind"`
			ID         string `json:"motebit_id"`
			OperatorID string `json:"operator_id"`
		} `json:"subject"`
	}
	who := &in.Subject
	if err := cmp.Or(d.decode(&in, "kind"), d.require("store_id", "horizon_ts"), d.claim(&who.ID), d.claim(&who.OperatorID)); err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"", "motebit", "operator"}, who.Kind) {
		return nil, errors.New("not signed: the subject's kind is motebit or operator")
	}
	return receipt.SignCut(d.by.key, d.by.file.ID, receipt.Cut{
		StoreID: in.StoreID, Before: time.UnixMilli(in.Before), Operator: who.Kind == "operator", At: fromMillis(in.IssuedAt),
	})
}

func signRetention(d *draft) ([]byte, error) {
	var in struct {
		ID string `json:"operator_id"`
	}
	err := d.decode(&in, "spec", "issued_at", "stores", "pre_classification_default_sensitivity", "honest_gaps")
	if err = cmp.Or(err, d.claim(&in.ID)); err != nil {
		return nil, err
	}
	return receipt.SignRetention(d.by.key, in.ID, d.Value())
}

func signTransparency(d *draft) ([]byte, error) {
	var in struct {
		ID string `json:"relay_id"`
	}
	if err := cmp.Or(d.require("content"), d.decode(&in, "content", "spec", "declared_at", "relay_public_key", "hash"), d.claim(&in.ID)); err != nil {
		return nil, err
	}
	return receipt.SignTransparency(d.by.key, in.ID, d.Get("content"))
}

func (g *globals) signContentCommand() *cobra.Command {
	content := receipt.Content{Generator: "chit/" + ui.Version()}
	cmd := &cobra.Command{
		Use: "content FILE", Short: "Sign a manifest that covers the exact bytes of any file",
		Example: "  chit sign content export.json --type audit-trail > manifest.json\n  chit verify manifest.json --content export.json",
	}
	cmd.Flags().StringVar(&content.Type, "type", "", "the `TYPE` of the content, such as audit-trail, memory-export or goal-result")
	cmd.Flags().StringVar(&content.TaskID, "task", "", "the `ID` of the task that made it")
	header := cmd.Flags().Bool("header", false, "print it as the value of an X-Motebit-Content-Manifest header")
	_ = cmd.MarkFlagRequired("type") // it was added just above
	g.signCommand(cmd, signing{noInput: true, sign: func(d *draft) ([]byte, error) {
		content.Body = cmd.InOrStdin()
		if path := cmd.Flags().Arg(0); path != "-" {
			f, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			content.Body = f
		}
		manifest, err := receipt.SignContent(d.by.key, content)
		if *header {
			manifest = base64.RawURLEncoding.AppendEncode(nil, manifest)
		}
		return manifest, err
	}})
	cmd.Args = cobra.ExactArgs(1)
	return cmd
}

func (g *globals) signCredentialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "credential [FILE]", Short: "Issue a credential",
		Long: "Issue a credential, under the signer's did:key. Give credentialSubject, an object whose id names whom it is about.\n" +
			"Optional: type (AgentTrustCredential), validFrom and validUntil, as in RFC 3339.",
		Example: `  echo '{"credentialSubject":{"id":"did:key:z6Mk...","trust_level":"trusted"}}' | chit sign credential --ttl 720h`,
	}
	ttl := cmd.Flags().Duration("ttl", time.Hour, "how long it lasts, unless validUntil is given; 0 for no end")
	return g.signCommand(cmd, signing{sign: func(d *draft) ([]byte, error) {
		var in struct {
			From  time.Time `json:"validFrom"`
			Until time.Time `json:"validUntil"`
		}
		if err := cmp.Or(d.require("credentialSubject"), d.decode(&in, "credentialSubject", "type")); err != nil {
			return nil, err
		}
		if in.From.IsZero() {
			in.From = time.Now()
		}
		if in.Until.IsZero() && *ttl != 0 {
			in.Until = in.From.Add(*ttl)
		}
		if !in.Until.IsZero() && in.Until.Before(time.Now()) {
			return nil, errors.New("not signed: it would already have expired")
		}
		kind, err := credentialType(d.Get("type"))
		if err != nil {
			return nil, err
		}
		return identity.SignCredential(d.by.key, identity.Credential{Type: kind, Subject: d.Get("credentialSubject"), From: in.From, Until: in.Until})
	}})
}

// credentialType reads one name, or the list that a credential holds.
func credentialType(given canon.Value) (string, error) {
	var list []string
	switch {
	case given.Missing():
		return "AgentTrustCredential", nil
	case given.Kind() == '"':
		return given.Text(), nil
	case given.Decode(&list) != nil || len(list) != 2 || list[0] != "VerifiableCredential":
		return "", errors.New("not signed: type is one name, such as AgentReputationCredential")
	}
	return list[1], nil
}

func (g *globals) signPresentationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "presentation CREDENTIAL...", Short: "Present credentials as their holder",
		Example: "  chit sign presentation trust.json reputation.json",
	}
	g.signCommand(cmd, signing{noInput: true, kind: "presentation", sign: func(d *draft) ([]byte, error) {
		var credentials [][]byte
		for _, path := range cmd.Flags().Args() {
			text, err := readFileOrStdin(cmd, path)
			if err != nil {
				return nil, err
			}
			credentials = append(credentials, text)
		}
		return identity.SignPresentation(d.by.key, credentials...)
	}})
	cmd.Args = cobra.MinimumNArgs(1)
	return cmd
}
