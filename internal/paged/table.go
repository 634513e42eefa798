package paged

import (
	"encoding/binary"
	stdjson "encoding/json"
	"iter"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// A Table names the part of a Store whose values are of one type, which must survive JSON. A key is
// a list of strings. If V is a pointer, what it points to may be changed until the Store is next saved or shrunk.
type Table[V any] string

// encoded is a value as JSON.
type encoded string

// JSONOptions make the same bytes of the same value, and bring signed documents back canonical.
var JSONOptions = sync.OnceValue(func() json.Options {
	canonical := json.UnmarshalFunc(func(text []byte, into *stdjson.RawMessage) error {
		return (*canon.Value)(into).UnmarshalJSON(text)
	})
	return json.JoinOptions(json.WithUnmarshalers(canonical), json.Deterministic(true),
		json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
})

// Number is a part of a key that sorts as n does.
func Number(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n)^1<<63)) }

// ParseNumber undoes Number.
func ParseNumber(part string) int64 { return int64(binary.BigEndian.Uint64([]byte(part)) ^ 1<<63) }

// join puts its length plus one before each part. A whole key ends in a zero, so none begins with another.
func (t Table[V]) join(parts []string, end string) string {
	text := append(append(make([]byte, 0, 128), byte(len(t)+1)), t...)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part)+1)), part...)
	}
	return string(append(text, end...))
}

func (t Table[V]) key(parts []string) string    { return t.join(parts, "\x00") }
func (t Table[V]) prefix(parts []string) string { return t.join(parts, "") }

func splitKey(key string) (parts []string) {
	for {
		size, n := binary.Uvarint([]byte(key[:min(len(key), binary.MaxVarintLen32)]))
		if size == 0 || size-1 > uint64(len(key)-n) {
			return parts
		}
		end := n + int(size) - 1
		parts, key = append(parts, key[n:end]), key[end:]
	}
}

// Get gives a key's value, or the zero value.
func (t Table[V]) Get(s *Store, key ...string) V { return t.get(s, t.key(key)) }

func (t Table[V]) get(s *Store, key string) (value V) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.find(key, false)
	if n == nil {
		return value
	}
	if reflect.TypeFor[V]().Kind() == reflect.Pointer {
		s.find(key, true)
	}
	text, isEncoded := n.value.(encoded)
	if !isEncoded {
		return n.value.(V)
	}
	var decoded V
	if err := json.Unmarshal([]byte(text), &decoded, JSONOptions()); err != nil {
		s.err = err
		return value
	}
	n.value = decoded
	return decoded
}

// Has reports whether a key is present.
func (t Table[V]) Has(s *Store, key ...string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(t.key(key), false) != nil
}

// Put sets a key's value.
func (t Table[V]) Put(s *Store, value V, key ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(t.key(key), value)
}

// Delete removes every key that begins with the given parts.
func (t Table[V]) Delete(s *Store, prefix ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.root = s.remove(s.root, t.prefix(prefix))
}

// All yields the keys that begin with the given parts, without those parts, and their values.
// Shorter parts come first, and parts of one length in the order of their bytes. The table may change meanwhile.
func (t Table[V]) All(s *Store, prefix ...string) iter.Seq2[[]string, V] {
	return t.walk(s, t.prefix(prefix), ascending)
}

// First gives the first value that All would.
func (t Table[V]) First(s *Store, prefix ...string) (value V, found bool) {
	s.mu.Lock()
	n := s.next(s.root, t.prefix(prefix), "", ascending)
	s.mu.Unlock()
	if n == nil {
		return value, false
	}
	return t.get(s, n.key), true
}

// Backward is All in reverse.
func (t Table[V]) Backward(s *Store, prefix ...string) iter.Seq2[[]string, V] {
	return t.walk(s, t.prefix(prefix), descending)
}

func (t Table[V]) walk(s *Store, prefix string, direction int) iter.Seq2[[]string, V] {
	return func(yield func([]string, V) bool) {
		for after := ""; ; {
			s.mu.Lock()
			n := s.next(s.root, prefix, after, direction)
			s.mu.Unlock()
			if n == nil {
				return
			}
			value := t.get(s, n.key)
			if s.Err() != nil || !yield(splitKey(n.key[len(prefix):]), value) {
				return
			}
			after = n.key
		}
	}
}
