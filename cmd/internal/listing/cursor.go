package listing

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

const cursorVersion = "v1"

// A Cursor names one entry in a home's history. An index alone cannot, since a repair uses those of lost entries again.
// The zero Cursor lies before the first entry.
type Cursor struct {
	log   string
	since int64 // the time of the last handover before the entry, or zero
	index int64
	hash  string
}

func (it item) cursor() Cursor {
	c := Cursor{log: it.gov.Log, index: it.Index, hash: it.Hash()}
	if h := it.gov.Follows; h != nil {
		c.since = h.At
	}
	return c
}

func (c Cursor) String() string {
	if c == (Cursor{}) {
		return ""
	}
	return fmt.Sprintf("%s:%s:%d:%d:%s", cursorVersion, c.log, c.since, c.index, c.hash)
}

// Type names the flag's value in help.
func (*Cursor) Type() string { return "CURSOR" }

var errCursor = errors.New("it is not a cursor; take one from `cursor` in --json, or `metadata.uid` in --ocsf")

// Set reads what String wrote.
func (c *Cursor) Set(text string) error {
	parts := strings.Split(strings.TrimSpace(text), ":")
	if len(parts) != 5 || parts[0] != cursorVersion || !origin.Valid(parts[1]) || !sig.DecodeHex(make([]byte, 32), []byte(parts[4])) {
		return errCursor
	}
	since, sinceErr := strconv.ParseInt(parts[2], 10, 64)
	index, indexErr := strconv.ParseInt(parts[3], 10, 62)
	if sinceErr != nil || indexErr != nil || index < 0 {
		return errCursor
	}
	*c = Cursor{parts[1], since, index, strings.ToLower(parts[4])}
	return nil
}
