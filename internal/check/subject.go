package check

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit/internal/canon"
)

// subjects indexes Options.Subject on first use, however many artifacts cite it.
type subjects struct {
	once             sync.Once
	byDigest, byLeaf map[[32]byte]canon.Doc
}

// Subjects gives the JSON values in Options.Subject, and the elements of any that is an
// array, by the SHA-256 of their canonical form. It ends at the first that does not parse.
func (t *Trust) Subjects() map[[32]byte]canon.Doc { return t.indexSubjects().byDigest }

// SubjectsByLeaf is Subjects by their hashes as leaves of an RFC 6962 tree.
func (t *Trust) SubjectsByLeaf() map[[32]byte]canon.Doc { return t.indexSubjects().byLeaf }

func (t *Trust) indexSubjects() *subjects {
	s := t.subjects
	s.once.Do(func() {
		s.byDigest, s.byLeaf = map[[32]byte]canon.Doc{}, map[[32]byte]canon.Doc{}
		values := jsontext.NewDecoder(bytes.NewReader(t.Subject), jsontext.AllowInvalidUTF8(true))
		for {
			text, err := values.ReadValue()
			if err != nil {
				return
			}
			doc, err := canon.Parse(text)
			if err != nil {
				return
			}
			s.add(doc)
			for _, element := range doc.Value().Items() {
				s.add(element.Doc())
			}
		}
	})
	return s
}

func (s *subjects) add(doc canon.Doc) {
	s.byDigest[sha256.Sum256(doc.Value())] = doc
	s.byLeaf[sha256.Sum256(append([]byte{0}, doc.Value()...))] = doc
}

// WithSubject copies t with another Subject, for a part that cites its neighbours.
func (t *Trust) WithSubject(subject []byte) *Trust {
	clone := *t
	clone.Subject, clone.subjects = subject, new(subjects)
	return &clone
}

// Only copies t without the pins that name no id, unless id derives from their key.
func (t *Trust) Only(id string) *Trust {
	clone := *t
	clone.Pins = slices.DeleteFunc(slices.Clone(t.Pins), func(p Pin) bool { return p.ID == "" && !p.Key.Derives(id) })
	return &clone
}
