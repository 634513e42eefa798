package chittest

import (
	"testing"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/vectors"
)

// MotebitPath gives the path of one of the vectors that were made with Motebit's own code.
func MotebitPath(name string) string { return vectors.Own("motebit/" + name) }

// Motebit reads such a vector.
func Motebit(t testing.TB, name string) []byte {
	t.Helper()
	return must.Read(t, MotebitPath(name))
}

// MotebitOptions trusts what such a vector was made with.
func MotebitOptions(t testing.TB, name string) chit.Options {
	o := chit.Options{At: time.UnixMilli(1772323201000)}
	for _, c := range ParseJSON(Motebit(t, "cases.json")).Value().Items() {
		if c.Doc().Text("file") != name {
			continue
		}
		context := c.Doc().Get("context").Doc()
		for id, key := range context.Get("keys").Doc().Members() {
			o.Keys = append(o.Keys, id.Text()+"="+key.Text())
		}
		if context.Has("key") {
			o.Keys = []string{context.Text("key")}
		}
		if context.Has("guardian_key") {
			o.Guardians = []string{context.Text("guardian_key")}
		}
		if context.Has("content") {
			o.Content = MotebitPath(context.Text("content"))
		}
		if context.Has("root") {
			o.Roots, o.ApplicationID = Motebit(t, context.Text("root")), []byte("test-application-id")
			o.BundleID, o.RPID = "com.example.app", "example.com"
		}
		if c.Doc().Get("type").Is("hardware-attestation") {
			o.Expect = "hardware-attestation"
		}
		break
	}
	return o
}

// ParseJSON reads JSON that the test knows to be well formed.
func ParseJSON(text []byte) canon.Doc { return must.Get(canon.Parse(text)) }

// WithMember sets a member of a JSON object to a value, which is JSON too.
func WithMember(object []byte, name, value string) []byte {
	return ParseJSON(object).With(name, ParseJSON([]byte(value)).Value()).Value()
}

// SignJSON signs any JSON object by Motebit's standard recipe, whatever it says.
func (k Key) SignJSON(object []byte) []byte {
	return must.Get(sig.SignStandard(k, ParseJSON(object))).Value()
}
