package policy

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// maxPolicySize bounds a policy's YAML; it holds some ten thousand rules.
const maxPolicySize = 1 << 20

// Parse reads a policy's YAML. Since a misspelt rule would block
// nothing, anything that it does not know is an error, with its line. Values
// are read by the type that is wanted, so YAML's guesses never apply.
func Parse(text []byte) (*Policy, error) {
	if len(text) > maxPolicySize {
		return nil, errors.New("a policy may be at most 1 MiB")
	}
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) || err == nil && len(root.Content) == 0 {
		return nil, errors.New("it is empty; a policy needs max_risk_auto, require_approval_above and deny_above")
	}
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, likelyCause(text))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds a second YAML document, which would be ignored; remove the --- line")
	}
	converted, err := appendNode(nil, root.Content[0], reflect.TypeFor[Policy]())
	if err != nil {
		return nil, err
	}
	p := new(Policy)
	if err := json.Unmarshal(converted, p, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if err := p.finishDraft(); err != nil {
		return p, errors.Join(err, p.Check())
	}
	return p, p.Check()
}

// likelyCause names what editors and web pages put in, which YAML's own errors do not.
func likelyCause(text []byte) string {
	switch {
	case bytes.Contains(text, []byte("```")):
		return "; remove the ``` lines"
	case bytes.Contains(text, []byte("\u00a0")):
		return "; the file has no-break spaces where YAML needs plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		return "; indent with spaces, not tabs"
	}
	return ""
}

func atLine(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: "+format, append([]any{n.Line}, args...)...)
}

// appendNode appends n as the JSON of a value of type t.
func appendNode(dst []byte, n *yaml.Node, t reflect.Type) ([]byte, error) {
	if n.Kind == yaml.AliasNode || n.Style&yaml.TaggedStyle != 0 {
		return nil, atLine(n, "aliases and tags are not allowed, so that what is signed can be read as it stands; write the value out")
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	blank := n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
	_, textual := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	switch {
	case textual:
	case t == reflect.TypeFor[Names]() && n.Kind == yaml.ScalarNode:
		t = t.Elem()
	case t.Kind() == reflect.Slice && (blank || n.Kind == yaml.SequenceNode):
		return appendList(dst, n, t.Elem())
	case t.Kind() == reflect.Slice:
		return nil, atLine(n, "expected a list, such as [a, b]")
	case (t.Kind() == reflect.Map || t.Kind() == reflect.Struct) && (blank || n.Kind == yaml.MappingNode):
		return appendMapping(dst, n, t)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return nil, atLine(n, "expected names with values, such as {name: value}")
	}
	if blank || n.Kind != yaml.ScalarNode || n.Value == "" {
		return nil, atLine(n, "expected a single value")
	}
	return appendScalar(dst, n, t)
}

func appendScalar(dst []byte, n *yaml.Node, t reflect.Type) ([]byte, error) {
	value := reflect.New(t)
	switch {
	case value.Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		if err := json.Unmarshal(canon.String(n.Value), value.Interface()); err != nil {
			return nil, atLine(n, "%w%s", errors.Unwrap(err), suggest(n.Value, spellings(value.Elem().Interface())))
		}
	case t.Kind() == reflect.Bool:
		if word := strings.ToLower(n.Value); word == "true" || word == "false" {
			return append(dst, word...), nil
		}
		return nil, atLine(n, "%.40q is neither true nor false", n.Value)
	case value.Elem().CanInt() || value.Elem().CanUint():
		number, err := strconv.ParseUint(n.Value, 10, 53)
		if err != nil || strconv.FormatUint(number, 10) != n.Value {
			return nil, atLine(n, "%.40q is not a plain whole number: digits alone, with no leading zero", n.Value)
		}
		return append(dst, n.Value...), nil
	}
	return canon.AppendString(dst, n.Value), nil
}

func appendList(dst []byte, n *yaml.Node, item reflect.Type) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, child := range n.Content {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendNode(dst, child, item); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func appendMapping(dst []byte, n *yaml.Node, t reflect.Type) (_ []byte, err error) {
	fields, required := jsonFields(t)
	seen := map[string]int{}
	dst = append(dst, '{')
	for pair := range slices.Chunk(n.Content, 2) {
		key, member := pair[0], fields[pair[0].Value]
		if key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" {
			return nil, atLine(key, "a key must be a plain name; quote one that starts with *")
		}
		if t.Kind() == reflect.Map {
			if _, err := appendScalar(nil, key, t.Key()); err != nil {
				return nil, err
			}
			member = t.Elem()
		} else if member == nil {
			known := slices.Sorted(maps.Keys(fields))
			hint := suggest(key.Value, known)
			return nil, atLine(key, "unknown key %.60q%s (the keys here are %s)", key.Value, hint, strings.Join(known, ", "))
		}
		if first, repeated := seen[key.Value]; repeated {
			return nil, atLine(key, "%.60q is already set on line %d", key.Value, first)
		}
		seen[key.Value] = key.Line
		if len(seen) > 1 {
			dst = append(dst, ',')
		}
		dst = append(canon.AppendString(dst, key.Value), ':')
		if dst, err = appendNode(dst, pair[1], member); err != nil {
			return nil, err
		}
	}
	for _, name := range required {
		if _, ok := seen[name]; !ok {
			return nil, atLine(n, "%s is missing", name)
		}
	}
	return append(dst, '}'), nil
}

// jsonFields lists a struct's members, and those that may not be omitted.
func jsonFields(t reflect.Type) (fields map[string]reflect.Type, required []string) {
	if t.Kind() != reflect.Struct {
		return nil, nil
	}
	fields = map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = f.Type
			if !strings.Contains(options, "omit") {
				required = append(required, name)
			}
		}
	}
	return fields, required
}

// namesUpTo lists the names of a scale that counts from zero.
func namesUpTo[T interface {
	~uint8
	fmt.Stringer
}](highest T) []string {
	var names []string
	for value := range highest + 1 {
		names = append(names, value.String())
	}
	return names
}

func spellings(value any) []string {
	switch value.(type) {
	case identity.Band:
		return namesUpTo(identity.Money)
	case identity.Sensitivity:
		return namesUpTo(identity.Secret)
	case Role:
		return roleNames
	}
	return nil
}

func suggest(word string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	word = strings.ToLower(word[:min(len(word), 64)])
	distance := func(name string) int {
		name = strings.ToLower(name)
		if strings.Contains(name, word) {
			return 0
		}
		return levenshtein.ComputeDistance(word, name)
	}
	return fmt.Sprintf("; did you mean %s?", slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) }))
}
