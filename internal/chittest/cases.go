package chittest

import (
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/vectors"
)

// A Case is a vector in a folder's cases.json, with the answer of the format's own verifier.
type Case struct {
	File    string `json:"file"`
	Type    string `json:"type"`
	Valid   bool   `json:"valid"`
	Advised any    `json:"advised"` // set where chit must not say verified
	Context struct {
		Key          string            `json:"key"`
		Keys         map[string]string `json:"keys"`
		At           int64             `json:"at"`
		Hash         string            `json:"hash"`
		Subject      string            `json:"subject"`
		Receipt      string            `json:"receipt"`
		Attestations []string          `json:"cost_attestations"`
		Payload      string            `json:"payload"`
	} `json:"context"`

	// Path is the file's, and Options are the context's.
	Path    string       `json:"-"`
	Options chit.Options `json:"-"`
}

// Cases reads the cases of a relay's or another tool's vectors.
func Cases(t testing.TB, dir string) []Case {
	t.Helper()
	cases := vectors.Load[[]Case](t, filepath.Join(dir, "cases.json"))
	for i := range cases {
		c := &cases[i]
		c.Path = filepath.Join(dir, c.File)
		c.Options = c.options(t, dir)
	}
	return cases
}

func (c *Case) options(t testing.TB, dir string) chit.Options {
	given := &c.Context
	o := chit.Options{Keys: []string{given.Key}}
	for id, key := range given.Keys {
		o.Keys = append(o.Keys, id+"="+key)
	}
	if given.At != 0 {
		o.At = time.UnixMilli(given.At)
	}
	for _, name := range append(given.Attestations, given.Subject, given.Receipt) {
		if name != "" {
			o.Subject = append(o.Subject, must.Read(t, filepath.Join(dir, name))...)
		}
	}
	if given.Payload != "" {
		o.Content, o.ContentFS = "payload", fstest.MapFS{"payload": {Data: []byte(given.Payload + "\r\n")}}
	}
	return o
}
