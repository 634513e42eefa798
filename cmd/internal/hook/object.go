package hook

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An object is a JSON object that keeps its members' order and spelling, since it is the user's.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

func (o *object) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	open, err := d.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() != '{' {
		return errors.New("expected an object")
	}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil {
			return err
		}
		*o = append(*o, member{name, bytes.Clone(value)})
	}
	_, err = d.ReadToken()
	return err
}

func (o object) MarshalJSONTo(e *jsontext.Encoder) error {
	err := e.WriteToken(jsontext.BeginObject)
	for _, m := range o {
		err = errors.Join(err, e.WriteToken(jsontext.String(m.name)), e.WriteValue(m.value))
	}
	return errors.Join(err, e.WriteToken(jsontext.EndObject))
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

// get decodes a member, unless it is absent or null.
func (o object) get(name string, into any) error {
	if i := o.index(name); i >= 0 && o[i].value.Kind() != 'n' {
		return json.Unmarshal(o[i].value, into)
	}
	return nil
}

// put replaces or adds a member, or removes it if the list is empty.
func put[List ~[]T, T any](o *object, name string, list List) error {
	value, err := json.Marshal(list, jsontext.PreserveRawStrings(true))
	if len(list) == 0 {
		o.remove(name)
	} else {
		o.set(name, value)
	}
	return err
}

func (o *object) set(name string, value jsontext.Value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
		return
	}
	*o = append(*o, member{name, value})
}

func (o *object) remove(name string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.name == name })
}
