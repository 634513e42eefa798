package database

import (
	"errors"
	"fmt"
	"math"

	"github.com/ncruces/go-sqlite3"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
)

// Rows yields the entries of Motebit's audit chain as JSON.
type Rows struct {
	query
	parser canon.Parser
	text   []byte
	seq    int64
	issued int64 // the highest row number that SQLite ever gave out
}

// Open starts reading a database. The caller must Close the result.
func Open(path string) (*Rows, error) {
	r := &Rows{seq: math.MinInt64}
	if err := r.open(path); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// HasChain is false only for an intact database that is not Motebit's.
func HasChain(path string) bool {
	r, err := Open(path)
	if err == nil {
		r.Close()
	}
	return !errors.Is(err, ErrNoChain)
}

func (r *Rows) open(path string) error {
	err := r.connect(path, "audit_chain", "")
	if err != nil {
		return err
	}
	// The table is absent from a database that never counted rows, and that is no fault.
	r.err = r.start(`SELECT seq FROM sqlite_sequence WHERE name = 'audit_chain'`)
	if r.next() {
		if issued, err := r.row[0].integer(); err == nil {
			r.issued = issued
		}
	}
	if errors.Is(r.err, errAborted) {
		return r.err
	}
	r.err = nil
	return r.start(fmt.Sprintf(`SELECT seq, entry_id, timestamp, event_type, actor_id, previous_hash, hash,
		CASE WHEN octet_length(data) <= %d THEN data END FROM audit_chain ORDER BY _rowid_`, canon.MaxSize))
}

// Next gives the next row.
func (r *Rows) Next() (split.Item, bool) {
	if !r.next() {
		return split.Item{}, false
	}
	id, timestamp, event, actor, previous, hash, data := r.row[1], r.row[2], r.row[3], r.row[4], r.row[5], r.row[6], r.row[7]
	seq, err := r.row[0].integer()
	if err != nil {
		r.err = errors.New("the table is damaged: a row's seq is not a whole number")
		return split.Item{}, false
	}
	before := r.seq
	r.seq = seq
	// In Motebit's table seq is the row id. A file whose pages form a loop would otherwise never end.
	if r.seq <= before {
		r.err = fmt.Errorf("the table is damaged: row %d comes after row %d", r.seq, before)
		return split.Item{}, false
	}
	item := split.Item{Element: int(r.seq)}
	// Parsed by itself, so that the column cannot smuggle in members of its own.
	doc, err := r.parser.Parse(data.text)
	if err != nil || timestamp.kind != sqlite3.INTEGER {
		item.Err = errors.New("its data is not JSON of at most 16 MiB, or its timestamp is not a whole number")
		return item, true
	}
	if leastQuoted(id, event, actor, previous, hash) > canon.MaxSize {
		item.Err = canon.ErrTooLarge
		return item, true
	}
	text := canon.AppendString(append(r.text[:0], `{"actor_id":`...), string(actor.text))
	text = append(append(text, `,"data":`...), doc.Value()...)
	text = canon.AppendString(append(text, `,"entry_id":`...), string(id.text))
	text = canon.AppendString(append(text, `,"event_type":`...), string(event.text))
	text = canon.AppendString(append(text, `,"hash":`...), string(hash.text))
	text = canon.AppendString(append(text, `,"previous_hash":`...), string(previous.text))
	r.text = fmt.Appendf(text, `,"timestamp":%s}`, timestamp.text)
	item.Text = r.text
	return item, true
}

// leastQuoted is a lower bound on the size of values as JSON strings, in which one byte can become six.
func leastQuoted(values ...value) (size int) {
	for _, v := range values {
		size += len(v.text)
		for _, c := range v.text {
			if c < '\b' || c == '\v' || c > '\r' && c < ' ' {
				size += len(`\u0000`) - 1
			}
		}
	}
	return size
}

// CheckEnd reports, once every row is read, SQLite's own sign of a cut end.
func (r *Rows) CheckEnd(c *check.Run) {
	if r.issued > max(0, r.seq) && c.Trust.Head == "" {
		c.NotProved("rows_deleted", "compare with a backup",
			"SQLite numbered %d rows but the last is %d, so some were probably deleted from the end", r.issued, r.seq)
	}
}
