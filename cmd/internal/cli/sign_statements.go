package cli

import (
	"crypto"
	"encoding/base64"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/identity"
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
		}, signKind{kind: "deletion-certificate", sign: signStatement(receipt.SignDeletionDraft)}),
		g.signCommand(&cobra.Command{
			Use: "retention [FILE]", Short: "Sign a manifest of how long each store keeps records",
			Long: "Sign a retention manifest. Give stores, each with store_id, store_name and shape. No period may exceed the ceilings:\n" +
				"personal 365 days, medical and financial 90, secret 30. Optional: pre_classification_default_sensitivity, honest_gaps.",
			Example: `  echo '{"stores":[{"store_id":"notes","store_name":"Notes","shape":{"kind":"mutable_pruning",` + "\n" +
				`    "max_retention_days_by_sensitivity":{"personal":90,"secret":7}}}]}' | chit sign retention`,
		}, signKind{asOwner: true, kind: "retention-manifest", sign: signStatement(receipt.SignRetention)}),
		g.signCommand(&cobra.Command{
			Use: "transparency [FILE]", Short: "Sign a declaration of what an operator collects and shares",
			Long:    "Sign a transparency declaration. Give content, any JSON object, or an earlier declaration to renew.",
			Example: `  echo '{"content":{"declared_collected_pii":[],"honest_gaps":[]}}' | chit sign transparency`,
		}, signKind{asOwner: true, kind: "transparency-declaration", sign: signStatement(receipt.SignTransparency)}),
		g.signContentCommand(), g.signCredentialCommand(), g.signPresentationCommand(),
	}
}

// signStatement adapts a function that signs a draft by itself.
func signStatement(sign func(signer crypto.Signer, id string, draft []byte) ([]byte, error)) func(*signInput) ([]byte, error) {
	return func(in *signInput) ([]byte, error) { return sign(in.by.Key, in.by.File.ID, in.Value()) }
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
	g.signCommand(cmd, signKind{noInput: true, sign: func(in *signInput) ([]byte, error) {
		content.Body = cmd.InOrStdin()
		if path := cmd.Flags().Arg(0); path != "-" {
			f, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer f.Close()
			content.Body = f
		}
		manifest, err := receipt.SignContent(in.by.Key, content)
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
			"Optional: type (AgentTrustCredential), validFrom and validUntil, as in RFC 3339. The subject of a trust, reputation or\n" +
			"gradient credential has exactly the members of Motebit's schema; under a type of your own it may have any.",
		Example: `  echo '{"credentialSubject":{"id":"did:key:z6Mk...","trust_level":"trusted","interaction_count":3,` + "\n" +
			`    "successful_tasks":3,"failed_tasks":0,"first_seen_at":1772323200000,"last_seen_at":1772409600000}}' |` + "\n" +
			`    chit sign credential --ttl 720h`,
	}
	ttl := cmd.Flags().Duration("ttl", time.Hour, "how long it lasts, unless validUntil is given; 0 for no end")
	return g.signCommand(cmd, signKind{sign: func(in *signInput) ([]byte, error) {
		var c identity.Credential
		if err := c.ReadDraft(in.Value()); err != nil {
			return nil, err
		}
		if c.From.IsZero() {
			c.From = time.Now()
		}
		if c.Until.IsZero() && *ttl != 0 {
			c.Until = c.From.Add(*ttl)
		}
		if !c.Until.IsZero() && c.Until.Before(time.Now()) {
			return nil, errors.New("not signed: it would already have expired")
		}
		return c.Sign(in.by.Key)
	}})
}

func (g *globals) signPresentationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "presentation CREDENTIAL...", Short: "Present credentials as their holder",
		Example: "  chit sign presentation trust.json reputation.json",
	}
	g.signCommand(cmd, signKind{noInput: true, kind: "presentation", sign: func(in *signInput) ([]byte, error) {
		var credentials [][]byte
		for _, path := range cmd.Flags().Args() {
			text, err := readFileOrStdin(cmd, path)
			if err != nil {
				return nil, err
			}
			credentials = append(credentials, text)
		}
		return identity.SignPresentation(in.by.Key, credentials...)
	}})
	cmd.Args = cobra.MinimumNArgs(1)
	return cmd
}
