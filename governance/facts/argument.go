package facts

import (
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
)

// found is what a dotted path leads to.
type found struct {
	// items has one value for each item of any list on the way. It is nil where a member is absent.
	items []canon.Value
	// empty means that some list had no items, and endsInList that the path's last name holds a list.
	empty, endsInList bool
	// ambiguous means that a tool could read another value than these, or that the path runs through something that has no members.
	ambiguous bool
}

func find(args canon.Doc, path string) (f found) {
	f.member(args, path)
	return f
}

func (f *found) member(object canon.Doc, path string) {
	head, rest, dotted := strings.Cut(path, ".")
	var first, whole canon.Value
	for name, value := range object.Members() {
		switch text := name.Text(); {
		case text == head:
			first = value
		case text == path: // a name may itself hold a dot
			whole = value
		case strings.EqualFold(text, head) || dotted && strings.EqualFold(text, path):
			f.ambiguous = true
		}
	}
	if whole != nil {
		f.ambiguous = f.ambiguous || first != nil
		f.value(whole, "")
		return
	}
	f.value(first, rest)
}

func (f *found) value(v canon.Value, rest string) {
	switch {
	case v.Kind() == '[':
		f.endsInList = f.endsInList || rest == ""
		f.empty = f.empty || string(v) == "[]"
		for _, item := range v.Items() {
			if item.Kind() == '[' { // following lists of lists would take time that grows with their depth
				f.ambiguous = true
				return
			}
			f.value(item, rest)
		}
	case v == nil || rest == "":
		f.items = append(f.items, v)
	case v.Kind() == '{':
		f.member(v.Doc(), rest)
	default:
		f.ambiguous = true
	}
}

// hasOnly reports whether every member of a value is among some dotted paths, or on the way to one.
func hasOnly(v canon.Value, paths []string) bool {
	if v.Kind() == '[' {
		for _, item := range v.Items() {
			if item.Kind() != '{' || !hasOnly(item, paths) {
				return false
			}
		}
		return true
	}
	for name, value := range v.Doc().Members() {
		text := name.Text()
		if slices.Contains(paths, text) {
			continue
		}
		var below []string
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, text+"."); ok {
				below = append(below, rest)
			}
		}
		if below == nil || !hasOnly(value, below) {
			return false
		}
	}
	return v.Kind() == '{'
}
