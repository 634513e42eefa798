package chit

import (
	"bytes"
	"slices"
	"sync"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// claims are what look like revocations among some files. Most concern no
// grant in the input, so a signature is checked only when a grant asks for it.
type claims struct {
	by       map[revoked]*claim
	anySound bool
	parser   canon.Parser
}

type claim struct {
	texts     []canon.Value
	once      sync.Once
	signature string
}

func (c *claims) add(text []byte) {
	doc, err := c.parser.Parse(text)
	key, ok := sig.KeyFromHex(doc.Get("delegator_public_key").Raw())
	if err != nil || !ok || !doc.Has("revoked_at") {
		return
	}
	what := revoked{doc.Text("grant_id"), key}
	if c.by[what] == nil {
		c.by[what] = new(claim)
	}
	c.by[what].texts = append(c.by[what].texts, bytes.Clone(doc.Value()))
	c.anySound = c.anySound || sound(doc.Value())
}

func sound(revocation canon.Value) bool {
	_, err := governance.ParseRevocation(revocation)
	return err == nil
}

// signature is that of a sound revocation of a grant, or empty. Any goroutine may ask.
func (c *claims) signature(what revoked) string {
	found := c.by[what]
	if found == nil {
		return ""
	}
	found.once.Do(func() {
		if i := slices.IndexFunc(found.texts, sound); i >= 0 {
			found.signature = found.texts[i].Doc().Text("signature")
		}
	})
	return found.signature
}
