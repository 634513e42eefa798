package identity

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

const (
	fence         = "---"
	signatureMark = "<!-- motebit:sig:"
)

// open checks the file's own signature. It gives the front matter as JSON,
// both in the order written and canonical.
func (f *File) open(c *check.Run, text []byte) (ordered []byte, doc canon.Doc, ok bool) {
	signed, s, ok := signedPart(c, text)
	if !ok {
		return nil, doc, false
	}
	ordered, err := frontMatterJSON(string(signed))
	if err == nil {
		doc, err = canon.Parse(ordered)
	}
	if err != nil {
		if syntax, isJSON := errors.AsType[*canon.SyntaxError](err); isJSON {
			err = syntax.Err // its offset is in the JSON, which the reader never sees
		}
		c.Fail("malformed", check.TamperedHint, "its front matter is refused: %v", err)
		return nil, doc, false
	}
	identity := doc.Get("identity").Doc()
	c.Inside("identity", func() { ok = c.Shape(identity, keyShape) })
	if ok {
		key, _ := sig.KeyFromHex(identity.Get("public_key").Raw())
		_, ok = c.SignedByOne([]sig.Key{key}, signed, s)
	}
	f.digest = sha256.Sum256(signed)
	return ordered, doc, ok
}

// SignedDigest gives the [File.Digest] of an identity file that key signed. It reads nothing of what the file says.
func SignedDigest(text []byte, key Key) (digest [32]byte, err error) {
	err = check.Standalone(func(c *check.Run) {
		if signed, s, ok := signedPart(c, text); ok {
			digest = sha256.Sum256(signed)
			c.SignedByOne([]sig.Key{sig.Key(key)}, signed, s)
		}
	})
	return digest, err
}

// signedPart gives the part of a file that is signed, and its signature.
func signedPart(c *check.Run, text []byte) (signed []byte, s sig.Signature, ok bool) {
	text = bytes.ReplaceAll(bytes.TrimLeft(text, "\ufeff \t\r\n"), []byte("\r\n"), []byte("\n"))
	body, opened := bytes.CutPrefix(text, []byte(fence+"\n"))
	signed, after, closed := bytes.Cut(body, []byte("\n"+fence))
	if !opened || !closed || len(text) > canon.MaxSize || !utf8.Valid(signed) {
		c.Fail("malformed", check.TamperedHint, "an identity file is UTF-8 that starts with front matter between two lines of %s", fence)
		return nil, s, false
	}
	s, err := signatureIn(after)
	if err != nil {
		c.Fail("malformed_signature", check.TamperedHint, "%v", err)
		return nil, s, false
	}
	return signed, s, true
}

func signatureIn(text []byte) (sig.Signature, error) {
	_, comment, found := bytes.Cut(text, []byte(signatureMark))
	if !found {
		return sig.Signature{}, errors.New("it has no signature comment")
	}
	comment, _, _ = bytes.Cut(comment, []byte(" -->"))
	suite, digits, _ := bytes.Cut(comment, []byte(":"))
	if string(suite) != sig.SuiteHex {
		return sig.Signature{}, fmt.Errorf("its signature suite is %.60q, not %s", suite, sig.SuiteHex)
	}
	s, ok := sig.ParseHex(digits)
	if !ok {
		return s, errors.New("its signature is not 128 lower-case hex digits")
	}
	return s, nil
}

// Front matter looks like YAML, but Motebit reads a small line-based subset.
// A YAML library would give dates, anchors and comments a meaning that the
// signer's software does not, so this reads the same subset and refuses the rest.
type frontMatter struct {
	parser canon.Parser
	lines  []frontMatterLine
	out    []byte
}

type frontMatterLine struct {
	number, indent int
	text           string
}

func frontMatterJSON(text string) ([]byte, error) {
	m := frontMatter{lines: make([]frontMatterLine, 0, 32), out: make([]byte, 0, len(text))}
	number := 1
	for line := range strings.Lines(text) {
		number++
		if trimmed := strings.Trim(line, " \t\n"); trimmed != "" && trimmed[0] != '#' {
			m.lines = append(m.lines, frontMatterLine{number, len(line) - len(strings.TrimLeft(line, " ")), trimmed})
		}
	}
	err := m.mapping(0, true)
	if err == nil && len(m.lines) > 0 {
		err = fmt.Errorf("line %d is not indented like the lines before it", m.lines[0].number)
	}
	return m.out, err
}

func (m *frontMatter) at(indent int) bool { return len(m.lines) > 0 && m.lines[0].indent == indent }

func (m *frontMatter) comma() {
	if last := m.out[len(m.out)-1]; last != '{' && last != '[' {
		m.out = append(m.out, ',')
	}
}

func (m *frontMatter) mapping(indent int, nesting bool) error {
	m.out = append(m.out, '{')
	for m.at(indent) {
		line := m.lines[0]
		m.lines = m.lines[1:]
		name, value, found := strings.Cut(line.text+" ", ": ")
		if !found || name == "" || strings.ContainsAny(name, " \t\"'") {
			return fmt.Errorf("line %d is not of the form name: value", line.number)
		}
		m.comma()
		m.out = append(canon.AppendString(m.out, name), ':')
		var err error
		value = strings.Trim(value, " \t")
		switch {
		case value != "":
			m.scalar(value)
		case !nesting || len(m.lines) == 0 || m.lines[0].indent <= indent:
			m.out = append(m.out, "null"...)
		case strings.HasPrefix(m.lines[0].text, "- "):
			err = m.list(m.lines[0].indent)
		default:
			err = m.mapping(m.lines[0].indent, true)
		}
		if err != nil {
			return err
		}
	}
	m.out = append(m.out, '}')
	return nil
}

func (m *frontMatter) list(indent int) error {
	m.out = append(m.out, '[')
	for m.at(indent) && strings.HasPrefix(m.lines[0].text, "- ") {
		m.comma()
		first := &m.lines[0]
		first.text, first.indent = first.text[2:], indent+2
		if first.text[0] == '"' || !strings.Contains(first.text, ": ") {
			m.scalar(first.text)
			m.lines = m.lines[1:]
		} else if err := m.mapping(indent+2, false); err != nil {
			return err
		}
	}
	m.out = append(m.out, ']')
	return nil
}

func (m *frontMatter) scalar(text string) {
	flow := (text[0] == '[' || text[0] == '{') && len(text) > 2
	doc, err := m.parser.Parse([]byte(text))
	if err == nil && !flow {
		m.out = append(m.out, doc.Value()...)
	} else {
		m.out = canon.AppendString(m.out, text)
	}
}
