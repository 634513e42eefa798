package identity

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// An identity file may have members that chit does not know. Each object keeps
// its own, in their order, so that they survive a rotation.

// withUnknown is a struct's members, and then all the others.
type withUnknown[T any] struct {
	Known   *T             `json:",embed"`
	Unknown jsontext.Value `json:",embed"`
}

func marshalWithUnknown[T any](known *T, unknown []byte) ([]byte, error) {
	return json.Marshal(withUnknown[T]{known, unknown}, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
}

func unmarshalWithUnknown[T any](text []byte, known *T, unknown *[]byte) error {
	all := withUnknown[T]{Known: known}
	err := canon.Value(text).Decode(&all)
	*unknown = all.Unknown
	return err
}

// MarshalJSON writes the unknown members too.
func (f *File) MarshalJSON() ([]byte, error) {
	type plain File
	return marshalWithUnknown((*plain)(f), f.unknown)
}

// UnmarshalJSON keeps the unknown members.
func (f *File) UnmarshalJSON(text []byte) error {
	type plain File
	return unmarshalWithUnknown(text, (*plain)(f), &f.unknown)
}

// MarshalJSON writes the unknown members too.
func (g *Governance) MarshalJSON() ([]byte, error) {
	type plain Governance
	return marshalWithUnknown((*plain)(g), g.unknown)
}

// UnmarshalJSON keeps the unknown members.
func (g *Governance) UnmarshalJSON(text []byte) error {
	type plain Governance
	return unmarshalWithUnknown(text, (*plain)(g), &g.unknown)
}

// MarshalJSON writes the unknown members too.
func (q *Quorum) MarshalJSON() ([]byte, error) {
	type plain Quorum
	return marshalWithUnknown((*plain)(q), q.unknown)
}

// UnmarshalJSON keeps the unknown members.
func (q *Quorum) UnmarshalJSON(text []byte) error {
	type plain Quorum
	return unmarshalWithUnknown(text, (*plain)(q), &q.unknown)
}

// MarshalJSON writes the unknown members too.
func (d *Device) MarshalJSON() ([]byte, error) {
	type plain Device
	return marshalWithUnknown((*plain)(d), d.unknown)
}

// UnmarshalJSON keeps the unknown members.
func (d *Device) UnmarshalJSON(text []byte) error {
	type plain Device
	return unmarshalWithUnknown(text, (*plain)(d), &d.unknown)
}

// MarshalJSON writes the unknown members too.
func (g *Guardian) MarshalJSON() ([]byte, error) {
	type plain Guardian
	return marshalWithUnknown((*plain)(g), g.unknown)
}

// UnmarshalJSON keeps the unknown members.
func (g *Guardian) UnmarshalJSON(text []byte) error {
	type plain Guardian
	return unmarshalWithUnknown(text, (*plain)(g), &g.unknown)
}
