package identity

import (
	"bytes"
	"crypto"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// New makes the identity whose first key is key, with a sovereign id and Motebit's defaults.
func New(key Key, owner string, at time.Time) *File {
	f := &File{
		Spec: fileSpec, ID: key.SovereignID(), CreatedAt: isoTime(at), OwnerID: owner,
		Governance: Governance{TrustMode: "guarded", Thresholds: Thresholds{Draft, Draft, Money}},
		Privacy: []byte(`{"default_sensitivity":"personal",` +
			`"retention_days":{"none":365,"personal":90,"medical":30,"financial":30,"secret":7},"fail_closed":true}`),
		Memory: []byte(`{"half_life_days":7,"confidence_threshold":0.3,"per_turn_limit":5}`),
	}
	f.Identity.Algorithm, f.Identity.PublicKey = "Ed25519", key
	return f
}

func isoTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// Sign gives the file's bytes, signed by its current key, and brings Windows
// and Digest up to date. It refuses what Parse would refuse, and retention
// beyond the ceilings.
func (f *File) Sign(signer crypto.Signer) ([]byte, error) {
	if err := requireKey(signer, f.Key(), "the identity's current key"); err != nil {
		return nil, err
	}
	if over := f.overCeiling(); over != nil {
		return nil, fmt.Errorf("not signed: privacy.retention_days: %s", over[0].Message)
	}
	matter, err := f.frontMatter()
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	s, err := sig.Sign(signer, matter)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "%s\n%s\n%s\n%s%s:%s -->\n", fence, matter, fence, signatureMark, sig.SuiteHex, s.Hex())
	parsed, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("not signed: %w", err)
	}
	f.windows, f.digest = parsed.windows, parsed.digest
	return text, nil
}

func requireKey(signer crypto.Signer, want Key, who string) error {
	key, err := KeyOf(signer)
	if err == nil && key != want {
		err = fmt.Errorf("the signing key is %s, but %s is %s", key.DID(), who, want.DID())
	}
	return err
}

// frontMatter writes f as Motebit does, and makes sure that it reads back the same.
func (f *File) frontMatter() ([]byte, error) {
	ordered, err := json.Marshal(f, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, err
	}
	meant, err := (&canon.Parser{Numbers: canon.Refuse}).Parse(ordered)
	if err != nil {
		return nil, err
	}
	var w frontMatterWriter
	w.mapping(canon.Value(ordered), "", "")
	if w.err != nil {
		return nil, w.err
	}
	text := bytes.TrimSuffix(w.out, []byte("\n"))
	if again, err := frontMatterJSON(string(text)); err == nil {
		if read, err := canon.Parse(again); err == nil && bytes.Equal(read.Value(), meant.Value()) {
			return text, nil
		}
	}
	return nil, errors.New("it has a member name, or nesting inside a list, that an identity file cannot hold")
}

// A frontMatterWriter turns compact JSON into front matter, keeping the order of members.
type frontMatterWriter struct {
	out []byte
	err error
}

// mapping starts the first line with lead and the others with indent.
func (w *frontMatterWriter) mapping(v canon.Value, lead, indent string) {
	for name, value := range v.Doc().Members() {
		w.out = append(append(append(w.out, lead...), name.Raw()...), ':')
		lead = indent
		switch {
		case value.Kind() == '{' && len(value) > 2:
			w.out = append(w.out, '\n')
			w.mapping(value, indent+"  ", indent+"  ")
		case value.Kind() == '[' && len(value) > 2:
			w.out = append(w.out, '\n')
			w.list(value, indent+"  ")
		default:
			w.scalar(" ", value)
		}
	}
}

func (w *frontMatterWriter) list(v canon.Value, indent string) {
	for _, item := range v.Items() {
		switch {
		case item.Kind() == '{' && len(item) > 2:
			w.mapping(item, indent+"- ", indent+"  ")
		case strings.Contains(item.Text(), ": "):
			w.err = fmt.Errorf("the list item %.60s holds a colon and a space, which Motebit would read as a map", item)
		default:
			w.scalar(indent+"- ", item)
		}
	}
}

func (w *frontMatterWriter) scalar(lead string, v canon.Value) {
	doc, _ := canon.Parse(v) // it is part of a text that has been parsed
	// Motebit takes the first such mark in the file for the signature's.
	text := bytes.ReplaceAll(doc.Value(), []byte(signatureMark), []byte(`\u003c`+signatureMark[1:]))
	w.out = append(append(append(w.out, lead...), text...), '\n')
}
