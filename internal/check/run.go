package check

import (
	"bytes"
	"fmt"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// maxProblems bounds what one hostile artifact can make us hold and print.
const maxProblems = 20

// A Run is the checking of one artifact. A kind reads Trust and records what
// it finds; an artifact with nothing recorded against it is verified.
type Run struct {
	Entry
	Trust *Trust
	// Explain is true when Facts and Unchecked will be shown. Test it before doing work for them.
	Explain bool
	// Path locates the part being checked. A part with a path is nested: the
	// caller's demands on the signer apply to the outermost artifact alone.
	Path string
	// Raw is the JSON text that the outermost Doc was read from, for a format
	// that hashes numbers as they were written.
	Raw []byte
	// Scratch is memory to build a message in.
	Scratch []byte

	// Batch, if set, queues signatures under Tag and presumes them good. Whoever
	// sets it must check the artifact again, without it, if Tag turns out suspect.
	Batch *sig.Batch
	Tag   int

	signing bool
	own     *sig.Signature // just made by Sign, and so not checked again
	keys    map[sig.Key]*keyNames
}

// Standalone runs a check that trusts nothing, and returns what it found invalid.
// It is how signing and the gate apply the verifier's rules to an artifact.
func Standalone(check func(c *Run)) error { return new(Run).Apart(check) }

// Apart is Standalone for a part of the artifact, whose signatures join the same batch.
func (c *Run) Apart(check func(c *Run)) error {
	part := &Run{Trust: &Trust{Now: time.Now().UnixMilli()}, Batch: c.Batch, Tag: c.Tag}
	check(part)
	if part.Failed() {
		return joined(part.Errors)
	}
	return nil
}

// Signing is true while chit checks what it is about to sign, where it is stricter than with what others signed.
func (c *Run) Signing() bool { return c.signing }

// Failed reports whether the artifact is already invalid.
func (c *Run) Failed() bool { return len(c.Errors) > 0 }

// Fail makes the artifact invalid. The hint, which may be empty, says what to try.
func (c *Run) Fail(code, hint, format string, args ...any) {
	c.Errors = c.record(c.Errors, code, hint, format, args)
}

// NoKey fails an artifact for want of the caller's key or secret, in words that do not blame the artifact.
func (c *Run) NoKey(hint, format string, args ...any) {
	c.Fail("no_key", hint, "its signature is not checked, and may be good or bad: "+format, args...)
}

// NotProved makes the artifact unproven at best.
func (c *Run) NotProved(code, hint, format string, args ...any) {
	c.Unproven = c.record(c.Unproven, code, hint, format, args)
}

func (c *Run) record(list []Problem, code, hint, format string, args []any) []Problem {
	if len(list) >= maxProblems {
		return list
	}
	return append(list, Problem{Code: code, Message: fmt.Sprintf(format, args...), Path: c.Path, Hint: hint})
}

// Adopt takes over the problems of a chain's entry, placing them at path.
func (c *Run) Adopt(path string, entry *Result) {
	adopt := func(list, from []Problem) []Problem {
		for _, p := range from[:min(len(from), maxProblems-len(list))] {
			p.Path = joinPath(path, p.Path)
			list = append(list, p)
		}
		return list
	}
	c.Errors = adopt(c.Errors, entry.Errors)
	c.Unproven = adopt(c.Unproven, entry.Unproven)
}

// Break records the index at which a chain first fails.
func (c *Run) Break(index int) {
	if c.Chain.BrokenAt == nil {
		c.Chain.BrokenAt = &index
	}
}

// Inside checks a nested part of the artifact.
func (c *Run) Inside(path string, check func()) {
	outer := c.Path
	c.Path = joinPath(outer, path)
	check()
	c.Path = outer
}

func joinPath(outer, inner string) string {
	if outer == "" || inner == "" {
		return outer + inner
	}
	return outer + "." + inner
}

// Fact adds a line to the account of the outermost artifact.
func (c *Run) Fact(label, format string, args ...any) {
	if c.Explain && c.Path == "" {
		c.FactText(label, fmt.Sprintf(format, args...))
	}
}

// FactText is Fact for a text that is ready.
func (c *Run) FactText(label, text string) {
	if c.Explain && c.Path == "" {
		c.Facts = append(withRoom(c.Facts, 6), Fact{label, text})
	}
}

// withRoom spares a short list from growing by steps.
func withRoom[T any](list []T, usual int) []T {
	if list == nil {
		return make([]T, 0, usual)
	}
	return list
}

// NotChecked names something that even a verified artifact leaves unchecked.
func (c *Run) NotChecked(text string) {
	if c.Explain && c.Path == "" {
		c.Unchecked = append(withRoom(c.Unchecked, 3), text)
	}
}

// Detail adds a member to the JSON result of the outermost artifact.
func (c *Run) Detail(name string, value any) {
	if c.Path != "" {
		return
	}
	if c.Details == nil {
		c.Details = map[string]any{}
	}
	c.Details[name] = value
}

// Conclude sets the status from what was recorded.
func (c *Run) Conclude() {
	c.requireSigner()
	switch {
	case c.Failed():
		c.Status, c.Unproven = Invalid, nil
	case len(c.Unproven) > 0:
		c.Status = Unproven
	default:
		c.Status = Verified
	}
	c.Valid = c.Status != Invalid
}

// VerifySig applies the signature rule to one signature, recording nothing.
func (c *Run) VerifySig(key sig.Key, message []byte, s sig.Signature) bool {
	if c.isOwn(s) {
		return true
	}
	if c.Batch != nil {
		return c.Batch.Add(c.Tag, key, message, s)
	}
	return sig.Verify(key, message, s)
}

func (c *Run) isOwn(s sig.Signature) bool { return c.own != nil && *c.own == s }

// Without gives doc's canonical text less some members, in Scratch.
func (c *Run) Without(doc canon.Doc, names ...string) []byte {
	c.Scratch = doc.AppendWithout(c.Scratch[:0], names...)
	return c.Scratch
}

// Time formats Unix milliseconds for a reader.
func Time(ms int64) string {
	// This layout is several times as fast as any other.
	text := time.UnixMilli(ms).UTC().AppendFormat(make([]byte, 0, 48), time.RFC3339Nano)
	text[bytes.IndexByte(text, 'T')] = ' '
	return string(append(text[:len(text)-len("Z")], " UTC"...))
}
