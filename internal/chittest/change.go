package chittest

import (
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
)

// ChangeEach calls visit with a copy of v for each scalar in it, with that scalar changed.
func ChangeEach(v canon.Value, at string, visit func(at string, changed canon.Value)) {
	switch v.Kind() {
	case '{':
		for name, member := range v.Doc().Members() {
			if strings.IndexFunc(name.Text(), func(r rune) bool { return r > '~' }) < 0 {
				ChangeEach(member, at+"."+name.Text(), func(at string, changed canon.Value) {
					visit(at, v.Doc().With(name.Text(), changed).Value())
				})
			}
		}
	case '[':
		offset := 1
		for _, item := range v.Items() {
			ChangeEach(item, at, func(at string, changed canon.Value) {
				visit(at, slices.Concat(v[:offset], changed, v[offset+len(item):]))
			})
			offset += len(item) + 1
		}
	case '"':
		visit(at, canon.String(v.Text()+"x"))
	default:
		visit(at, canon.Value("77"))
	}
}
