package governance

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// The text is canonical, so repeated names have been refused already.
var strictly = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
})

// readEvent is check.ReadEvent.
func readEvent(c *check.Run, data canon.Value, event, spare any) {
	e := event.(*Event)
	if err := e.decode(data, spare.(*Call)); err != nil {
		c.Fail("malformed", "", "its data is not as this version of chit writes it: %v", err)
		return
	}
	e.authenticate(c)
}

// decode fills in an event, whose Type is set, from an entry's data. A
// member that it does not know is an error. Spare is a zero Call that it may use.
func (e *Event) decode(data canon.Value, spare *Call) error {
	if e.Type == EventDecision && spare.decodePlain(data) {
		e.Call = spare
		return nil
	}
	return canon.Unmarshal(data, e, strictly())
}

// callFields are the members of a Call, in the order of canonical JSON.
var callFields = sync.OnceValue(func() (fields []callField) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Call]()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields = append(fields, callField{`"` + name + `":`, f.Index})
		}
	}
	slices.SortFunc(fields, func(a, b callField) int { return strings.Compare(a.opening, b.opening) })
	return fields
})

type callField struct {
	opening string // its name in quotes, and the colon
	index   []int
}

func (f *callField) opens(member string) bool {
	return member[1] == f.opening[1] && strings.HasPrefix(member, f.opening)
}

// decodePlain reads the usual entry, a flat object with no escapes, in a third
// of the general decoder's time; that was most of what a replay cost beyond
// hashing. It is false for anything else.
func (c *Call) decodePlain(data canon.Value) bool {
	text := string(data)
	if data.Kind() != '{' || len(text) == len("{}") || strings.Contains(text, `\`) {
		return false
	}
	target, fields := reflect.ValueOf(c).Elem(), callFields()
	for at := 1; at < len(text); {
		for len(fields) > 0 && !fields[0].opens(text[at:]) {
			fields = fields[1:]
		}
		if len(fields) == 0 {
			return false
		}
		at += len(fields[0].opening)
		rest, size := text[at:], 0
		if rest[0] == '"' {
			size = strings.IndexByte(rest[1:], '"') + len(`""`)
		} else {
			size = strings.IndexAny(rest, ",}")
		}
		if !setPlain(target.FieldByIndex(fields[0].index), data[at:at+size], rest[:size]) {
			return false
		}
		at += size + 1
	}
	return true
}

// setPlain sets a field from a value, of which text is a copy to share.
func setPlain(field reflect.Value, value canon.Value, text string) bool {
	kind, form := field.Kind(), value.Kind()
	switch {
	case kind == reflect.String && form == '"':
		field.SetString(text[1 : len(text)-1])
	case kind == reflect.Bool && (form == 't' || form == 'f'):
		field.SetBool(form == 't')
	case kind == reflect.Int64:
		n, ok := value.Int()
		field.SetInt(n)
		return ok
	case kind == reflect.Uint8 && form == '"':
		named, ok := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr())
		return ok && named.UnmarshalText(value.Raw()) == nil
	default:
		return false
	}
	return true
}
