package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/draft"
)

func (g *globals) signGroup() *cobra.Command {
	return ui.Group("sign", "Sign receipts, approvals, delegations and tokens",
		`  echo '{"prompt":"add 2 and 2","result":"4"}' | chit sign receipt > receipt.json`,
		slices.Concat(g.signReceiptCommands(), g.signStatementCommands())...)
}

// A signKind is one kind under `chit sign`.
type signKind struct {
	asOwner bool // whose key signs, unless --as says otherwise
	noInput bool // all comes from flags, and sign is given an empty object
	// kind, if set, has the result verified as that type, under the signer's identity file, before it is printed.
	kind string
	sign func(*signInput) ([]byte, error)
}

// A signInput is one JSON object to be signed, and who is to sign it.
type signInput struct {
	canon.Doc
	by      *home.Principal
	asOwner bool
	home    *home.Home
	options chit.Options // anything else that verifying the result needs
}

func (in *signInput) loadKey(ctx context.Context) (err error) {
	if !in.asOwner {
		in.by, err = in.home.Agent(ctx)
		return err
	}
	owner, err := in.home.Unlock(ctx)
	if err != nil {
		return err
	}
	in.by = owner.Principal
	return nil
}

// setSigner fills in the id that an artifact names as its signer's, and refuses any other.
func (in *signInput) setSigner(id *string) error {
	if err := draft.CheckSigner(*id, in.by.File.ID); err != nil {
		return err
	}
	*id = cmp.Or(*id, in.by.File.ID)
	return nil
}

// signCommand completes cmd so that it reads JSON objects from a file or
// standard input and prints each one signed, or prints none if any is refused.
func (g *globals) signCommand(cmd *cobra.Command, s signKind) *cobra.Command {
	as := "agent"
	if s.asOwner {
		as = "owner"
	}
	cmd.Flags().StringVar(&as, "as", as, "`WHO` signs: agent or owner")
	cmd.Flags().Bool("json", false, "has no effect: the output is the artifact itself")
	_ = cmd.Flags().MarkHidden("json") // it was added just above
	cmd.Args = cobra.MaximumNArgs(1)
	if s.noInput {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if as != "agent" && as != "owner" {
			return fmt.Errorf("--as is agent or owner, not %q", as)
		}
		shared := signInput{asOwner: as == "owner"}
		shared.home, err = g.openHome(cmd)
		if err != nil {
			return err
		}
		if err := shared.home.CheckInitialized(cmd.Context()); err != nil {
			return err
		}
		docs := []canon.Doc{canon.Value("{}").Doc()}
		if !s.noInput {
			docs, err = readDrafts(cmd, args)
			if err != nil {
				return err
			}
		}
		if err := shared.loadKey(cmd.Context()); err != nil {
			return err
		}
		return s.signAll(cmd, shared, docs)
	}
	return cmd
}

func (s signKind) signAll(cmd *cobra.Command, shared signInput, docs []canon.Doc) error {
	var out []byte
	progress := ui.NewProgress(cmd, "signed")
	defer progress.Clear()
	for i, doc := range docs {
		in := shared
		in.Doc = doc
		signed, err := s.sign(&in)
		if err == nil && s.kind != "" {
			err = in.verify(s.kind, signed)
		}
		if err != nil && len(docs) > 1 {
			err = fmt.Errorf("object %d: %w", i+1, err)
		}
		if err != nil {
			return err
		}
		out = append(append(out, signed...), '\n')
		progress.Add(1)
	}
	progress.Clear()
	if err := shared.checkKeyIsCurrent(cmd.Context()); err != nil {
		return err
	}
	_, err := cmd.OutOrStdout().Write(out)
	return err
}

// checkKeyIsCurrent catches a rotation during the signing, which would disown what is dated after it.
func (in *signInput) checkKeyIsCurrent(ctx context.Context) error {
	// A rotation is dated under the lock. A home that cannot be locked is still worth a look.
	if unlock, err := in.home.Dir.Lock(ctx); err == nil {
		defer unlock()
	}
	role := home.RoleAgent
	if in.asOwner {
		role = home.RoleOwner
	}
	now, err := in.home.Identity(role)
	if err == nil && now.File.Key() != in.by.File.Key() {
		err = errors.New("not signed: the key was rotated meanwhile; run the command again")
	}
	return err
}

// verify catches what a signing function cannot know: the time of day, and when the key came into use.
func (in *signInput) verify(kind string, signed []byte) error {
	o := in.options
	o.Expect, o.Identities = kind, [][]byte{in.by.Text}
	o.At = time.UnixMilli(max(time.Now().UnixMilli(), in.Int("not_before")))
	if result, err := chit.Verify(signed, o); result.Status == chit.Invalid {
		return fmt.Errorf("not signed: %w", err)
	}
	return nil
}

func readDrafts(cmd *cobra.Command, args []string) ([]canon.Doc, error) {
	path := "-"
	if len(args) > 0 {
		path = args[0]
	} else if ui.IsTerminal(cmd.InOrStdin()) {
		return nil, fmt.Errorf("name a JSON file or pipe one in; see `%s --help`", cmd.CommandPath())
	}
	text, err := readFileOrStdin(cmd, path)
	if err != nil {
		return nil, err
	}
	return parseDrafts(text)
}

func parseDrafts(text []byte) ([]canon.Doc, error) {
	var docs []canon.Doc
	values := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	for {
		value, err := values.ReadValue()
		if errors.Is(err, io.EOF) && docs != nil {
			return docs, nil
		} else if errors.Is(err, io.EOF) {
			return nil, errors.New("there is nothing to sign: the input is empty")
		}
		var d draft.Draft
		if err == nil {
			d, err = draft.Parse(value)
		}
		if errors.Is(err, draft.ErrNotObject) {
			err = fmt.Errorf("%w; give several one after another, not as an array", err)
		}
		if err != nil {
			return nil, fmt.Errorf("not signed: object %d: %w", len(docs)+1, err)
		}
		docs = append(docs, d.Doc)
	}
}
