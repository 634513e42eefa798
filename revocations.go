package chit

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/sig"
	"github.com/chit/chit/internal/split"
)

// A revocationIndex finds the revocations of a grant. There is one for the caller's,
// one for those in a run's files, and one for those in its pipes. Once it is
// filled, any goroutine may look in it.
type revocationIndex struct {
	byGrant map[string]*revocations
	// consulted means that a grant which is not found counts as checked.
	consulted bool
	parser    canon.Parser
}

// revocations are the texts that claim to revoke one grant id. Most concern no
// grant in the input, so their signatures are checked only when a grant asks.
type revocations struct {
	candidates []canon.Value
	once       sync.Once
	signatures map[sig.Key]string // of the valid ones
	signedAs   map[string]bool    // the ids that those claim, in lower case
}

func (x *revocationIndex) add(doc canon.Doc) {
	if x.byGrant == nil {
		x.byGrant = map[string]*revocations{}
	}
	id := doc.Text("grant_id")
	if x.byGrant[id] == nil {
		x.byGrant[id] = new(revocations)
	}
	r := x.byGrant[id]
	if n := len(r.candidates); n == 0 || !bytes.Equal(r.candidates[n-1], doc.Value()) {
		r.candidates = append(r.candidates, bytes.Clone(doc.Value()))
	}
}

// addTrusted adds one of the caller's revocations, which must be valid.
func (x *revocationIndex) addTrusted(item split.Item) error {
	if item.Err != nil {
		return item.Err
	}
	doc, err := x.parser.Parse(item.Text)
	if err != nil {
		return err
	}
	if _, err := governance.ParseRevocation(doc.Value()); err != nil {
		return err
	}
	x.add(doc)
	return nil
}

// mayHoldRevocation looks for "revoked_at", from a rare letter since that is fastest. The name could also be spelt with escapes.
func mayHoldRevocation(text []byte) bool {
	return bytes.Contains(text, []byte("voked_at")) || bytes.Contains(text, []byte(`\u00`))
}

// addCandidate adds a text from the input, if it looks like a revocation or like a log's entry that holds one.
func (x *revocationIndex) addCandidate(text []byte) {
	if !mayHoldRevocation(text) {
		return
	}
	doc, err := x.parser.Parse(text)
	if err != nil {
		return
	}
	x.addWithin(doc.Value(), 0)
}

func (x *revocationIndex) addItems(items *split.Reader) {
	for item, ok := items.Next(); ok; item, ok = items.Next() {
		x.addCandidate(item.Text)
	}
}

// addWithin adds the revocations at any depth at which an artifact would be found, as in a log's entry or a server's reply.
func (x *revocationIndex) addWithin(v canon.Value, depth int) {
	if depth > bulk.MaxWrapping || !mayHoldRevocation(v) {
		return
	}
	if quoted, err := canon.Parse([]byte(v.Text())); err == nil {
		x.addWithin(quoted.Value(), depth+1)
	}
	doc := v.Doc()
	x.addIfRevocation(doc)
	for _, member := range doc.Members() {
		x.addWithin(member, depth+1)
	}
	for _, element := range v.Items() {
		x.addWithin(element, depth+1)
	}
}

func (x *revocationIndex) addIfRevocation(doc canon.Doc) {
	if !doc.Has("grant_id", "revoked_at") {
		return
	}
	x.add(doc)
	if !x.consulted {
		_, err := governance.ParseRevocation(doc.Value())
		x.consulted = err == nil
	}
}

// addLog adds the revocations in a log's folder. Whatever is wrong with the log is reported when its own turn comes.
func (x *revocationIndex) addLog(dir fs.FS) {
	if dir == nil {
		return
	}
	segments, _ := logfile.List(dir)
	lines := logfile.NewReader(dir, segments, logfile.Position{}, 0)
	defer lines.Close()
	for item, ok := lines.Next(); ok && len(item.Text) > 0; item, ok = lines.Next() {
		x.addCandidate(item.Text)
	}
}

func (r *revocations) verify() {
	r.signatures, r.signedAs = map[sig.Key]string{}, map[string]bool{}
	for _, text := range r.candidates {
		if valid, err := governance.ParseRevocation(text); err == nil {
			r.signatures[sig.Key(valid.DelegatorKey)] = text.Doc().Text("signature")
			r.signedAs[strings.ToLower(valid.DelegatorID)] = true
		}
	}
	r.candidates = nil
}

// find adds what the index knows of a grant to found. A grant is revoked by its own key or by a later one of its delegator's.
func (x *revocationIndex) find(t *check.Trust, grant check.GrantRef, found *check.Revoked) {
	found.Looked = found.Looked || x.consulted
	r := x.byGrant[grant.ID]
	if r == nil || found.Signature != "" {
		return
	}
	r.once.Do(r.verify)
	found.Doubtful = found.Doubtful || r.signedAs[strings.ToLower(grant.DelegatorID)]
	found.Signature = r.signatures[grant.Delegator]
	h := t.History(grant.DelegatorID)
	if found.Signature != "" || h == nil {
		return
	}
	own := slices.IndexFunc(h.Windows, func(w check.Window) bool { return w.Key == grant.Delegator })
	for _, later := range h.Windows[own+1:] {
		if signature := r.signatures[later.Key]; signature != "" && own >= 0 && later.NotProved == "" {
			found.Signature = signature
		}
	}
}

// lookIn makes Trust.Revoked from the caller's index and that of the files, which is built on first use.
func lookIn(given *revocationIndex, files func() *revocationIndex) func(*check.Trust, check.GrantRef) check.Revoked {
	return func(t *check.Trust, grant check.GrantRef) (found check.Revoked) {
		given.find(t, grant, &found)
		if files != nil && found.Signature == "" {
			files().find(t, grant, &found)
		}
		return found
	}
}
