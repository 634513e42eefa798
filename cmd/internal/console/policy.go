package console

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/identity"
)

// An Enrolment is all that adding an approver writes into a policy.
type Enrolment struct {
	*Invitation
	UpTo       identity.Band
	MaxAmount  string // in dollars, or empty
	ConsoleKey string
	Owner      identity.Key // listed if there is no quorum yet
}

// AddApprover gives a valid policy's YAML with one more passkey. With no quorum it starts one of threshold 1 that includes the owner.
func AddApprover(text []byte, e Enrolment) ([]byte, error) {
	return editQuorum(text, func(quorum *yaml.Node) {
		if len(quorum.Content) == 0 {
			set(quorum, "threshold", &yaml.Node{Kind: yaml.ScalarNode, Value: "1"})
			set(quorum, "approvers", mapping("owner", fmt.Sprintf("%x", e.Owner[:])))
		}
		set(quorum, "console", mapping("origin", e.Origin, "key", e.ConsoleKey))
		if get(quorum, "passkeys") == nil {
			set(quorum, "passkeys", mapping())
		}
		entry := mapping("key", e.Key, "credential", e.Credential, "up_to", e.UpTo.String())
		if e.MaxAmount != "" {
			set(entry, "max_amount", scalar(e.MaxAmount))
		}
		passkeys := get(quorum, "passkeys")
		passkeys.Kind, passkeys.Tag, passkeys.Value = yaml.MappingNode, "", "" // it may have been left blank
		set(passkeys, e.Name, entry)
	})
}

// RemoveApprover gives a valid policy's YAML without an approver of either kind. The console goes with the last passkey.
func RemoveApprover(text []byte, name string) ([]byte, error) {
	return editQuorum(text, func(quorum *yaml.Node) {
		for _, list := range []string{"approvers", "passkeys"} {
			if names := get(quorum, list); names != nil {
				remove(names, name)
				if len(names.Content) == 0 {
					remove(quorum, list)
				}
			}
		}
		if get(quorum, "passkeys") == nil {
			remove(quorum, "console")
		}
	})
}

// editQuorum writes the quorum's lines anew, and leaves every other line as the owner wrote it.
func editQuorum(text []byte, edit func(quorum *yaml.Node)) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return nil, errors.New("the policy is not YAML; run `chit policy check`")
	}
	root := document.Content[0]
	lines := slices.Collect(bytes.Lines(text))
	start, end := quorumLines(root, lines)
	if q := get(root, "quorum"); q == nil || q.Kind != yaml.MappingNode {
		set(root, "quorum", mapping())
	}
	quorum := get(root, "quorum")
	edit(quorum)
	if root.Style&yaml.FlowStyle != 0 || root.Column > 1 { // it has no lines of its own
		return encode(&document)
	}
	block, err := encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("quorum"), quorum}})
	before := bytes.Join(lines[:start], nil)
	if len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		block = append([]byte("\n"), block...)
	}
	if bytes.Contains(text, []byte("\r\n")) {
		block = bytes.ReplaceAll(block, []byte("\n"), []byte("\r\n"))
	}
	return slices.Concat(before, block, bytes.Join(lines[end:], nil)), err
}

// quorumLines finds the quorum's lines, or else the end of the text. Blank lines and unindented comments after it are not its own.
func quorumLines(root *yaml.Node, lines [][]byte) (start, end int) {
	at := indexOf(root, "quorum")
	if at < 0 {
		return len(lines), len(lines)
	}
	start, end = root.Content[at].Line-1, len(lines)
	if at+2 < len(root.Content) {
		end = root.Content[at+2].Line - 1
	}
	for end > start+1 && (len(bytes.TrimSpace(lines[end-1])) == 0 || lines[end-1][0] == '#') {
		end--
	}
	return start, end
}

func encode(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return out.Bytes(), err
}

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// mapping takes names and values in turn.
func mapping(texts ...string) *yaml.Node {
	m := &yaml.Node{Kind: yaml.MappingNode}
	for _, value := range texts {
		m.Content = append(m.Content, scalar(value))
	}
	return m
}

func indexOf(m *yaml.Node, name string) int {
	for i := 0; i < len(m.Content); i += 2 {
		if m.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func get(m *yaml.Node, name string) *yaml.Node {
	if i := indexOf(m, name); i >= 0 {
		return m.Content[i+1]
	}
	return nil
}

func set(m *yaml.Node, name string, value *yaml.Node) {
	if i := indexOf(m, name); i >= 0 {
		m.Content[i+1] = value
		return
	}
	m.Content = append(m.Content, scalar(name), value)
}

func remove(m *yaml.Node, name string) {
	if i := indexOf(m, name); i >= 0 {
		m.Content = slices.Delete(m.Content, i, i+2)
	}
}
