package governance

import (
	"encoding"
	"reflect"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// The text is canonical, so repeated names have been refused already.
var strictly = sync.OnceValue(func() json.Options {
	return json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
})

// Decode fills in an event, whose Type is set, from an entry's data. A member that it does not know is an error.
func (e *Event) Decode(data canon.Value) error {
	if e.Type == EventDecision {
		if e.Call = decodePlainCall(data); e.Call != nil {
			return nil
		}
	}
	return json.Unmarshal(data, e, strictly())
}

// callFields locates the members of a Call by name.
var callFields = sync.OnceValue(func() map[string][]int {
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[Call]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = f.Index
		}
	}
	return fields
})

// decodePlainCall reads the usual entry, a flat object with no escapes, in a
// third of the general decoder's time; that was most of what a replay cost
// beyond hashing. It gives nil for anything else.
func decodePlainCall(data canon.Value) *Call {
	call, text := new(Call), string(data)
	if data.Kind() != '{' || len(text) == len("{}") || strings.Contains(text, `\`) {
		return nil
	}
	target, fields := reflect.ValueOf(call).Elem(), callFields()
	for at := 1; at < len(text); {
		name, rest, _ := strings.Cut(text[at+1:], `"`)
		rest, at = rest[1:], at+len(name)+len(`"":`)
		var size int
		if rest[0] == '"' {
			size = strings.IndexByte(rest[1:], '"') + len(`""`)
		} else {
			size = strings.IndexAny(rest, ",}")
		}
		index := fields[name]
		if index == nil || !setPlain(target.FieldByIndex(index), data[at:at+size], rest[:size]) {
			return nil
		}
		at += size + 1
	}
	return call
}

// setPlain sets a field from a value, of which text is a copy to share.
func setPlain(field reflect.Value, value canon.Value, text string) bool {
	switch kind, form := field.Kind(), value.Kind(); {
	case kind == reflect.String && form == '"':
		field.SetString(text[1 : len(text)-1])
	case kind == reflect.Bool && (form == 't' || form == 'f'):
		field.SetBool(form == 't')
	case kind == reflect.Int64:
		n, ok := value.Int()
		field.SetInt(n)
		return ok
	case kind == reflect.Uint8 && form == '"':
		level, ok := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr())
		return ok && level.UnmarshalText(value.Raw()) == nil
	default:
		return false
	}
	return true
}
