package listing

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"filippo.io/age"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/internal/printable"
)

// Payloads finds the arguments and results that lie beside a log.
type Payloads struct {
	Keys []age.Identity

	reader   *payload.Reader
	erasures []erasure
	// unreached says why some payloads that may exist cannot be found. It lists them all, so only an absent one asks.
	unreached func() error
}

type erasure struct {
	*governance.Erasure
	index       int64
	certificate canon.Value
}

// Open turns to the log in a folder, and gives the function that closes its files. The Payloads may be nil.
func (p *Payloads) Open(folder string) (release func()) {
	if p == nil {
		return func() {}
	}
	home := filepath.Join(folder, "..")
	p.reader = &payload.Reader{Home: os.DirFS(home), Keys: p.Keys}
	p.unreached = sync.OnceValue(func() error {
		_, err := store.AllBuckets(homedir.Dir(home))
		return err
	})
	p.erasures = nil
	return p.reader.Close
}

// NoteErasure takes the entries of a first reading, since a certificate comes after the entries that it is about.
func (p *Payloads) NoteErasure(e *audit.Entry) {
	if e.Type == governance.EventErasure {
		erased, _ := governance.ParseErasure(e.Document) // the log's check has parsed it
		p.erasures = append(p.erasures, erasure{erased, e.Index, canon.Value(e.Document)})
	}
}

func (p *Payloads) find(e *audit.Entry) shownPayload {
	level, has := e.Sensitivity()
	if p == nil || !has {
		return shownPayload{}
	}
	found, err := p.reader.Find(e.Index, level, e.PayloadHash())
	if err == nil {
		return shownPayload{Payload: jsontext.Value(found.Value), Redacted: found.Redacted, SenderName: found.Sender, SessionName: found.Session}
	}
	switch i := slices.IndexFunc(p.erasures, func(c erasure) bool { return c.Covers(e.Index, level) }); {
	case i >= 0:
		return shownPayload{Certificate: p.erasures[i].certificate, NoPayload: fmt.Sprintf("erased, as entry %d certifies", p.erasures[i].index)}
	case level == identity.Secret:
		return shownPayload{NoPayload: "never stored, since it is secret"}
	case errors.Is(err, payload.ErrAbsent) && p.unreached() != nil:
		return shownPayload{NoPayload: "it may be out of reach: " + printable.Clip(p.unreached().Error(), 2*maxSummary)}
	}
	return shownPayload{NoPayload: err.Error()}
}

// maxSummary bounds, in characters, the JSON that a line shows.
const maxSummary = 200

// summary ends an entry's line. What the caller chose is quoted or comes last, so it cannot pass for the gate's words.
func (p shownPayload) summary(it item) string {
	switch {
	case p.NoPayload != "":
		return "; " + p.NoPayload
	case p.Payload == nil:
		return ""
	case it.Call == nil:
		return ": " + printable.Clip(mainResult(p.Payload), maxSummary)
	}
	main := mainArguments(it.gov.Rule(it.Call.Tool), p.Payload)
	return p.caller(it.Call) + ": " + cmp.Or(main, printable.Clip(string(p.Payload), maxSummary))
}

// caller names a call's sender, unless that is the home's own user, and its session. Of a host's UUID the start is enough.
func (p shownPayload) caller(c *governance.Call) (text string) {
	if c.Sender != policy.LocalSender {
		text = fmt.Sprintf("; sender %q", cmp.Or(p.SenderName, c.Sender))
	}
	session := cmp.Or(p.SessionName, c.Session)
	if start, _, dashed := strings.Cut(session, "-"); dashed && uuid.Validate(session) == nil {
		session = start + "…"
	}
	if session != "" {
		text += fmt.Sprintf("; session %q", session)
	}
	return text
}

// mainResult gives what a host's command printed or its tool read, without the host's own notes. Any other result stays JSON.
func mainResult(result []byte) string {
	doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse(result)
	if err != nil {
		return string(result)
	}
	values := arguments(doc, []string{"stdout", "stderr", "file.content"})
	if values == nil {
		return string(result)
	}
	return cmp.Or(strings.TrimSpace(strings.Join(values, "\n")), "no output")
}

// mainArguments gives a call's command, paths and URLs, whole: those that its rule reads, or else those with the usual names.
func mainArguments(rule policy.Rule, args []byte) string {
	doc, err := (&canon.Parser{Numbers: canon.Keep}).Parse(args)
	if err != nil {
		return ""
	}
	values := arguments(doc, guardedNames(rule))
	if values == nil {
		values = arguments(doc, []string{"command", "url", "file_path", "path"})
	}
	return strings.Join(values, "  ")
}

func guardedNames(rule policy.Rule) (names []string) {
	for _, part := range append([]*policy.Rule{&rule}, rule.Parts...) {
		names = append(names, part.Shell)
		if part.Hosts != nil {
			names = append(names, part.Hosts.Arg...)
		}
		if part.Paths != nil {
			names = append(names, part.Paths.Arg...)
		}
		if f := part.Files; f != nil {
			if f.Search != "" {
				names = append(names, "pattern")
			}
			names = append(names, f.Read, f.Write, f.Search, f.List, f.Glob)
		}
	}
	return names
}

func arguments(doc canon.Doc, names []string) (values []string) {
	for i, name := range names {
		if name == "" || slices.Index(names, name) < i {
			continue
		}
		switch value := argument(doc, name); {
		case value.Missing():
		case value.Kind() == '"':
			values = append(values, value.Text())
		default:
			values = append(values, string(value))
		}
	}
	return values
}

// argument follows a dotted path.
func argument(doc canon.Doc, name string) canon.Value {
	first, rest, dotted := strings.Cut(name, ".")
	if value := doc.Get(name); value != nil || !dotted || doc.Get(first).Kind() != '{' {
		return value
	}
	return argument(doc.Get(first).Doc(), rest)
}
