package listing

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/origin"
	"github.com/chit/chit/internal/sig"
)

const cursorVersion = "v1"

// A Cursor names one entry in a home's history. An index alone cannot, since a repair uses those of lost entries again.
// The zero Cursor lies before the first entry.
type Cursor struct {
	log    string
	loss   governance.Handover // the date and nonce of the last before the entry, if any
	losses []int64             // the entries up to this one at which its log went on after a loss
	index  int64
	hash   string
}

func (it item) cursor() Cursor {
	loss := it.gov.Loss()
	return Cursor{it.gov.Log, governance.Handover{At: loss.At, Nonce: loss.Nonce}, it.losses, it.Index, it.Hash()}
}

func (c Cursor) isZero() bool { return c.log == "" }

func (c Cursor) String() string {
	if c.isZero() {
		return ""
	}
	since := strconv.FormatInt(c.loss.At, 10)
	if c.loss.Nonce != "" {
		since += "/" + c.loss.Nonce
		for _, index := range c.losses {
			since += "/" + strconv.FormatInt(index, 10)
		}
	}
	return fmt.Sprintf("%s:%s:%s:%d:%s", cursorVersion, c.log, since, c.index, c.hash)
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
	date, rest, _ := strings.Cut(parts[2], "/")
	since := strings.Split(rest, "/")
	var losses []int64
	for _, number := range since[1:] {
		index, err := strconv.ParseInt(number, 10, 62)
		if err != nil {
			return errCursor
		}
		losses = append(losses, index)
	}
	lostAt, dateErr := strconv.ParseInt(date, 10, 64)
	index, indexErr := strconv.ParseInt(parts[3], 10, 62)
	if dateErr != nil || indexErr != nil || index < 0 {
		return errCursor
	}
	*c = Cursor{parts[1], governance.Handover{At: lostAt, Nonce: since[0]}, losses, index, strings.ToLower(parts[4])}
	return nil
}
