package gate

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/facts"
	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/reasons"
)

// MaxName bounds the bytes of a request's id, tool, session and sender.
const MaxName = 256

// A call is a request that has been read under one policy.
type call struct {
	governance.Call
	id, entryID    string
	detail         string // added to the message of a denial
	limit          string // the same, of a limit or a rate
	idTag, argsTag tag
	site           *facts.Site
	stage          evm.Stage
	subjects       []string // the names, which get their pseudonyms under the lock
	content
}

// content is arguments or a result, as given and as they may be stored.
type content struct {
	exact, stored *payload.Payload
	storedHash    string // if the two differ
}

func newContent(p *payload.Payload, text []byte) content {
	p.Salt, p.Value = payload.NewSalt(), string(text)
	c := content{exact: p, stored: p}
	if clean, found := redact.JSON(text, redact.All); found {
		// With the first salt, the secret could be guessed from the hash of the exact value.
		stored := *p
		stored.Salt, stored.Value, stored.Redacted = payload.NewSalt(), string(clean), true
		c.stored, c.storedHash = &stored, stored.Hash()
	}
	return c
}

// exactJSON makes JSON canonical without rounding its numbers. Absent text stands for empty.
func exactJSON(what string, text []byte, empty string) (canon.Doc, error) {
	if len(text) == 0 || string(text) == "null" {
		text = []byte(empty)
	}
	doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse(text)
	if err != nil {
		// The text of the error may quote a member's name.
		return doc, badRequest("the %s cannot be read: %s", what, redact.Text(err.Error(), redact.All))
	}
	return doc, nil
}

func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > MaxName || !utf8.ValidString(name) {
			return badRequest("an id, tool, session or sender must be UTF-8 of at most %d bytes", MaxName)
		}
	}
	return nil
}

// read turns a request into facts. It is the only step of deciding that looks at arguments or the disk.
func (cfg *config) read(r Request) (*call, error) {
	if err := checkNames(r.ID, r.Tool, r.Session, r.Sender); err != nil {
		return nil, err
	}
	args, err := exactJSON("arguments", r.Args, "{}")
	switch {
	case err != nil:
		return nil, err
	case r.Tool == "":
		return nil, badRequest("the request names no tool")
	case args.Value().Kind() != '{':
		return nil, badRequest("the arguments must be a JSON object")
	case r.Floor > identity.Money || !utf8.ValidString(r.Dir):
		return nil, badRequest("the request's band or folder is not valid")
	}
	c := &call{id: r.ID, stage: r.Stage, entryID: redact.Text(r.ID, redact.All)}
	c.content = newContent(&payload.Payload{Sender: r.Sender, Session: redact.Text(r.Session, redact.All), Dir: r.Dir}, args.Value())
	c.Facts = governance.Facts{
		Tool: redact.Text(r.Tool, redact.All), Sender: cfg.pseudonyms.Sender(r.Sender), Session: cfg.pseudonyms.Session(r.Session),
		ArgsHash: c.exact.Hash(), Floor: r.Floor, CanPrompt: r.Prompt,
	}
	c.idTag, c.argsTag = cfg.pseudonyms.tag("id", c.Sender, r.ID), cfg.pseudonyms.tag("args", r.Tool, c.exact.Value)
	unprintable := strings.ContainsFunc(r.Tool, func(r rune) bool { return !unicode.IsGraphic(r) })
	if c.Tool != r.Tool || strings.TrimSpace(r.Tool) != r.Tool || unprintable {
		c.Fault = reasons.BadName
		return c, nil
	}
	rule := cfg.gov.Rule(r.Tool)
	c.site = cfg.site(r)
	reader := facts.Reader{
		Path:         c.site.Path,
		Counterparty: cfg.pseudonyms.Counterparty, Redacted: c.stored.Redacted, Canonical: true,
		Subject: func(name string) { c.subjects = append(c.subjects, name) },
	}
	c.detail = reader.Read(&c.Facts, &rule, args.Value())
	c.detail = cmp.Or(c.site.Read(&c.Facts, &rule, args.Value(), c.stored.Redacted), c.detail)
	if cfg.gov.Version() == 1 {
		c.tighten(cfg.gov, reader, args.Value())
	}
	return c, nil
}
