package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/ui"
)

func (g *globals) signGroup() *cobra.Command {
	return ui.Group("sign", "Sign receipts, approvals, delegations and tokens",
		`  echo '{"prompt":"add 2 and 2","result":"4"}' | chit sign receipt > receipt.json`,
		slices.Concat(g.signReceiptCommands(), g.signStatementCommands())...)
}

// A signing is one kind under `chit sign`.
type signing struct {
	asOwner bool // whose key signs, unless --as says otherwise
	noInput bool // all comes from flags, and sign is given an empty object
	// kind, if set, has the result verified as that type, under the signer's identity file, before it is printed.
	kind string
	sign func(*draft) ([]byte, error)
}

// A draft is one JSON object to be signed, and who is to sign it.
type draft struct {
	canon.Doc
	by      *party
	asOwner bool
	dir     homedir.Dir
	options chit.Options // anything else that verifying the result needs
}

// decode fills a struct, refusing members that are neither its own nor among
// others: a misspelt one would silently be left out of what is signed.
func (d *draft) decode(into any, others ...string) error {
	text := d.AppendWithout(nil, append(others, "suite", "signature")...)
	err := json.Unmarshal(text, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	name := strings.TrimPrefix(string(wrong.JSONPointer), "/")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("not signed: unknown member %.80q; --help lists the members", name)
	case strings.HasSuffix(name, "_at") || name == "not_before":
		return fmt.Errorf("not signed: %s must be %s", name, check.Millis)
	case wrong.Err != nil:
		return fmt.Errorf("not signed: %s: %w", name, wrong.Err)
	}
	return fmt.Errorf("not signed: %s must be of the type %v", name, wrong.GoType)
}

// claim sets the id that an artifact names to the signer's, and refuses any other.
func (d *draft) claim(id *string) error {
	if *id == "" {
		*id = d.by.file.ID
	} else if !sig.SameID(*id, d.by.file.ID) {
		return fmt.Errorf("not signed: it names %.80q, but the signer is %s; leave the id out, or see --as", *id, d.by.file.ID)
	}
	return nil
}

// signCommand completes cmd so that it reads JSON objects from a file or
// standard input and prints each one signed, or prints none if any is refused.
func (g *globals) signCommand(cmd *cobra.Command, s signing) *cobra.Command {
	as := "agent"
	if s.asOwner {
		as = "owner"
	}
	cmd.Flags().StringVar(&as, "as", as, "`WHO` signs: agent or owner")
	cmd.Flags().Bool("json", false, "has no effect: the output is the artifact itself")
	_ = cmd.Flags().MarkHidden("json") // it was added just above
	if cmd.Args = cobra.MaximumNArgs(1); s.noInput {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if as != "agent" && as != "owner" {
			return fmt.Errorf("--as is agent or owner, not %q", as)
		}
		blank := draft{asOwner: as == "owner"}
		if blank.dir, err = g.dir(); err != nil {
			return err
		}
		docs := []canon.Doc{canon.Value("{}").Doc()}
		if !s.noInput {
			if docs, err = readDrafts(cmd, args); err != nil {
				return err
			}
		}
		if blank.asOwner {
			blank.by, _, err = g.owner(cmd, blank.dir)
		} else {
			blank.by, err = g.agent(blank.dir)
		}
		if err != nil {
			return err
		}
		return s.all(cmd, blank, docs)
	}
	return cmd
}

func (s signing) all(cmd *cobra.Command, blank draft, docs []canon.Doc) error {
	var out []byte
	progress := ui.NewProgress(cmd, "signed")
	defer progress.Clear()
	for i, doc := range docs {
		d := blank
		d.Doc = doc
		signed, err := s.sign(&d)
		if err == nil && s.kind != "" {
			err = d.verify(s.kind, signed)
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
	_, err := cmd.OutOrStdout().Write(out)
	return err
}

// verify catches what a signing function cannot know: the time of day, and when the key came into use.
func (d *draft) verify(kind string, signed []byte) error {
	o := d.options
	o.Expect, o.Identities = kind, [][]byte{d.by.text}
	o.At = time.UnixMilli(max(time.Now().UnixMilli(), d.Int("not_before")))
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
		var doc canon.Doc
		if err == nil {
			doc, err = (&canon.Parser{Numbers: canon.Refuse}).Parse(value)
		}
		if err == nil && doc.Value().Kind() != '{' {
			err = errors.New("it is not a JSON object; give several one after another, not as an array")
		}
		if err != nil {
			return nil, fmt.Errorf("not signed: object %d: %w", len(docs)+1, err)
		}
		docs = append(docs, doc)
	}
}
