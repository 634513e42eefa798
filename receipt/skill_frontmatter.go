package receipt

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/internal/canon"
)

const maxSkillFrontMatter = 256 << 10

// readSkillFrontMatter turns a skill's front matter into canonical JSON. It refuses
// the parts of YAML that can carry text which the JSON would not show, and
// reports comments, which are such text but may be the author's own.
func readSkillFrontMatter(text []byte) (value canon.Value, comments bool, err error) {
	if len(text) > maxSkillFrontMatter {
		return nil, false, fmt.Errorf("it is larger than %d KiB", maxSkillFrontMatter>>10)
	}
	// YAML 1.1 readers end a line at these, and YAML 1.2 readers do not.
	if bytes.ContainsAny(text, "\u0085\u2028\u2029") {
		return nil, false, errors.New("it has a Unicode line separator")
	}
	for line := range bytes.Lines(text) {
		if line[0] == '%' || bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")) {
			return nil, false, errors.New("it has a directive or a second document")
		}
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, false, err
	}
	if len(root.Content) != 1 {
		return nil, false, errors.New("it is empty")
	}
	var m skillFrontMatter
	if err := m.node(root.Content[0], 0); err != nil {
		return nil, false, err
	}
	doc, err := canon.Parse(m.json)
	// A sign that is in no value starts a comment. One spelt as an escape could offset it.
	signs := bytes.Count(text, []byte("#"))
	for _, escape := range []string{`\x23`, `\u0023`, `\U00000023`} {
		signs += bytes.Count(text, []byte(escape))
	}
	return doc.Value(), signs > bytes.Count(m.json, []byte("#")), err
}

type skillFrontMatter struct{ json []byte }

func (m *skillFrontMatter) node(n *yaml.Node, depth int) error {
	switch {
	case n.Anchor != "" || n.Kind == yaml.AliasNode || n.Style&yaml.TaggedStyle != 0:
		return fmt.Errorf("line %d has an anchor, an alias or a tag", n.Line+1)
	case depth > canon.MaxDepth:
		return canon.ErrTooDeep
	case n.Kind == yaml.ScalarNode:
		return m.scalar(n)
	}
	brackets := "[]"
	if n.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	m.json = append(m.json, brackets[0])
	for i, child := range n.Content {
		switch isMap := n.Kind == yaml.MappingNode; {
		case isMap && i%2 == 1:
			m.json = append(m.json, ':')
		case i > 0:
			m.json = append(m.json, ',')
		}
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			child.Tag = "!!str" // JSON's names are strings, whatever they look like
		}
		if err := m.node(child, depth+1); err != nil {
			return err
		}
	}
	m.json = append(m.json, brackets[1])
	return nil
}

func (m *skillFrontMatter) scalar(n *yaml.Node) error {
	switch n.ShortTag() {
	case "!!null":
		m.json = append(m.json, "null"...)
	case "!!bool":
		m.json = append(m.json, bytes.ToLower([]byte(n.Value))...)
	case "!!int", "!!float":
		// Readers disagree on spellings such as 010 and 1_000.
		if _, err := canon.Parse([]byte(n.Value)); err != nil {
			return fmt.Errorf("line %d has a number that is not spelt as in JSON", n.Line+1)
		}
		m.json = append(m.json, n.Value...)
	default: // dates too, which Motebit reads as text
		m.json = canon.AppendString(m.json, n.Value)
	}
	return nil
}
