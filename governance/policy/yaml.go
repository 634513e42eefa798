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
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/money"
)

// maxPolicySize bounds a policy's YAML; it holds some ten thousand rules.
const maxPolicySize = 1 << 20

// Parse reads a policy's YAML. Since a misspelt rule would block
// nothing, anything that it does not know is an error, with its line. Values
// are read by the type that is wanted, so YAML's guesses never apply. With an
// error it may give the part that it could read, which is good only for [Policy.CheckDraft].
func Parse(text []byte) (*Policy, error) {
	if len(text) > maxPolicySize {
		return nil, errors.New("a policy may be at most 1 MiB")
	}
	var root, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) || err == nil && len(root.Content) == 0 {
		return nil, errors.New("it is empty; a policy needs max_risk_auto and deny_above")
	}
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, likelyCause(text))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds a second YAML document, which would be ignored; remove the --- line")
	}
	src := &source{lines: map[string]int{}}
	converted := src.convert("", root.Content[0], reflect.TypeFor[Policy]())
	if converted == nil {
		return nil, src.report(nil)
	}
	p := &Policy{source: src}
	if err := json.Unmarshal(converted, p, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}
	if _, stated := src.lines["require_approval_above"]; !stated {
		p.RequireApprovalAbove = p.MaxRiskAuto
	}
	for _, found := range src.locate(p.finishDraft()) {
		src.refuse(found.key, &yaml.Node{Line: found.line}, "%s", found.text)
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

// convert gives the node at a key as the JSON of a value of type t. If it is not one, it notes why and gives nil.
func (s *source) convert(key string, n *yaml.Node, t reflect.Type) []byte {
	if n.Kind == yaml.AliasNode || n.Style&yaml.TaggedStyle != 0 {
		return s.refuse(key, n, "aliases and tags are not allowed, so that what is signed can be read as it stands; write the value out")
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
		return s.convertList(key, n, t.Elem())
	case t.Kind() == reflect.Slice:
		return s.refuse(key, n, "expected a list, such as [a, b]")
	case (t.Kind() == reflect.Map || t.Kind() == reflect.Struct) && (blank || n.Kind == yaml.MappingNode):
		return s.convertMapping(key, n, t)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return s.refuse(key, n, "expected names with values, such as {name: value}")
	}
	if blank || n.Kind != yaml.ScalarNode || n.Value == "" && t.Kind() != reflect.Interface {
		return s.refuse(key, n, "expected a single value")
	}
	value, err := convertScalar(n, t)
	if err != nil {
		return s.refuse(key, n, "%v", err)
	}
	return value
}

func convertScalar(n *yaml.Node, t reflect.Type) ([]byte, error) {
	value, word := reflect.New(t), strings.ToLower(n.Value)
	isBool := word == "true" || word == "false"
	// An item of one_of is the only value that may be of several types. Quotes make it text.
	untyped := t.Kind() == reflect.Interface && n.Style == 0
	switch {
	case value.Type().Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		if err := json.Unmarshal(canon.String(n.Value), value.Interface()); err != nil {
			return nil, fmt.Errorf("%w%s", errors.Unwrap(err), suggest(n.Value, spellings(value.Elem().Interface())))
		}
	case isBool && (untyped || t.Kind() == reflect.Bool):
		return []byte(word), nil
	case t.Kind() == reflect.Bool:
		return nil, fmt.Errorf("%.40q is neither true nor false", n.Value)
	case t.Kind() == reflect.Float64, untyped && isNumber(n.Value):
		return convertNumber(n.Value)
	case value.Elem().CanInt() || value.Elem().CanUint():
		number, err := strconv.ParseUint(n.Value, 10, 53)
		if err != nil || strconv.FormatUint(number, 10) != n.Value {
			return nil, fmt.Errorf("%.40q is not a plain whole number: digits alone, with no leading zero", n.Value)
		}
		return []byte(n.Value), nil
	}
	return canon.String(n.Value), nil
}

func isNumber(text string) bool {
	return jsontext.Value(text).IsValid() && jsontext.Value(text).Kind() == '0'
}

// convertNumber refuses a number that signing would round.
func convertNumber(text string) ([]byte, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !isNumber(text) {
		return nil, fmt.Errorf("%.40q is not a plain number such as 10 or -2.5", text)
	}
	written, ok := money.Exact(text)
	signed, _ := money.Exact(strconv.FormatFloat(number, 'g', -1, 64))
	if !ok || written.Cmp(signed) != 0 {
		return nil, fmt.Errorf("%.40q has more digits than a signed number keeps; if it is text, put it in quotes", text)
	}
	return []byte(text), nil
}

func (s *source) convertList(key string, n *yaml.Node, item reflect.Type) []byte {
	var items [][]byte
	for i, child := range n.Content {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		s.lines[itemKey] = child.Line
		items = append(items, s.convert(itemKey, child, item))
	}
	if slices.ContainsFunc(items, func(item []byte) bool { return item == nil }) {
		return nil
	}
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// convertMapping leaves out the members that it cannot read, so that the rest can still be checked.
func (s *source) convertMapping(key string, n *yaml.Node, t reflect.Type) []byte {
	fields, required := jsonFields(t)
	content := n.Content
	if t == reflect.TypeFor[Rule]() {
		content = s.spreadAmount(key, content)
	}
	seen, members := map[string]*yaml.Node{}, [][]byte{}
	var meant []string // by names that are misspelt, and so not also missing
	denies := false
	for pair := range slices.Chunk(content, 2) {
		name := pair[0]
		memberKey := strings.TrimPrefix(key+"."+name.Value, ".")
		member, err := memberType(name, t, fields)
		if first := seen[name.Value]; first != nil && err == nil {
			err = fmt.Errorf("%.60q is already set on line %d", name.Value, first.Line)
		}
		if err != nil {
			s.refuse(memberKey, name, "%v", err)
			meant = append(meant, nearest(name.Value, slices.Sorted(maps.Keys(fields))))
			continue
		}
		seen[name.Value], s.lines[memberKey] = name, name.Line
		if value := s.convert(memberKey, pair[1], member); value != nil {
			members = append(members, slices.Concat([]byte(canon.String(name.Value)), []byte(":"), value))
			denies = denies || name.Value == "deny" && string(value) == "true"
		}
	}
	for _, name := range required {
		implied := name == "require_approval_above" || name == "risk" && denies
		if seen[name] == nil && !implied && !slices.Contains(meant, name) {
			s.refuse(strings.TrimPrefix(key+"."+name, "."), n, "%s is missing", name)
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// memberType gives the type of the value that a name holds in a mapping of type t.
func memberType(name *yaml.Node, t reflect.Type, fields map[string]reflect.Type) (reflect.Type, error) {
	switch {
	case name.Kind != yaml.ScalarNode || name.ShortTag() == "!!merge":
		return nil, errors.New("a key must be a plain name; quote one that starts with *")
	case t.Kind() == reflect.Map:
		_, err := convertScalar(name, t.Key())
		return t.Elem(), err
	case fields[name.Value] != nil:
		return fields[name.Value], nil
	case strings.Trim(name.Value, "0123456789.") == "":
		return nil, fmt.Errorf("unknown key %.60q; inside braces, a value with a comma needs quotes", name.Value)
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return name == "unit" })
	return nil, fmt.Errorf("unknown key %.60q%s (the keys here are %s)", name.Value, suggest(name.Value, known), strings.Join(known, ", "))
}

// spreadAmount turns a rule's `amount: {arg: A, unit: U}` into the members amount and unit, as they are sealed.
func (s *source) spreadAmount(key string, content []*yaml.Node) (spread []*yaml.Node) {
	for pair := range slices.Chunk(content, 2) {
		name, value := pair[0], pair[1]
		switch {
		case name.Value == "unit":
			s.refuse(key+".amount", name, "a unit goes with its amount: write amount: {arg: NAME, unit: cents}")
		case name.Value != "amount" || value.Kind != yaml.MappingNode:
			spread = append(spread, name, value)
		default:
			spread = append(spread, s.amountMembers(key+".amount", name, value)...)
		}
	}
	return spread
}

// amountMembers gives an amount's members, with arg under the amount's own name. It gives none if they are misread.
func (s *source) amountMembers(key string, name, value *yaml.Node) (members []*yaml.Node) {
	type amount struct {
		Arg  string `json:"arg"`
		Unit unit   `json:"unit,omitzero"`
	}
	before := len(s.misread)
	s.convert(key, value, reflect.TypeFor[amount]())
	if len(s.misread) > before {
		return nil
	}
	for inner := range slices.Chunk(value.Content, 2) {
		if inner[0].Value == "arg" {
			inner[0] = name
		}
		members = append(members, inner...)
	}
	return members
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
	case mode:
		return modeNames
	case unit:
		return unitNames
	}
	return nil
}

func suggest(word string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	return "; did you mean " + nearest(word, known) + "?"
}

func nearest(word string, known []string) string {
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
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
