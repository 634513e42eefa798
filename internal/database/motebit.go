package database

import (
	"database/sql"
	"errors"
	"fmt"
	"math"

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
	_ = r.db.QueryRow(`SELECT seq FROM sqlite_sequence WHERE name = 'audit_chain'`).Scan(&r.issued)
	r.rows, err = r.db.Query(`SELECT seq, entry_id, timestamp, event_type, actor_id, previous_hash, hash,
		CASE WHEN octet_length(data) <= ? THEN data END FROM audit_chain ORDER BY _rowid_`, canon.MaxSize)
	return err
}

// Next gives the next row.
func (r *Rows) Next() (split.Item, bool) {
	if r.err != nil || !r.rows.Next() {
		return split.Item{}, false
	}
	var id, event, actor, previous, hash, data sql.NullString
	var timestamp any
	before := r.seq
	r.err = r.rows.Scan(&r.seq, &id, &timestamp, &event, &actor, &previous, &hash, &data)
	if r.err != nil {
		return split.Item{}, false
	}
	// In Motebit's table seq is the row id. A file whose pages form a loop would otherwise never end.
	if r.seq <= before {
		r.err = fmt.Errorf("the table is damaged: row %d comes after row %d", r.seq, before)
		return split.Item{}, false
	}
	item := split.Item{Element: int(r.seq)}
	// Parsed by itself, so that the column cannot smuggle in members of its own.
	doc, err := r.parser.Parse([]byte(data.String))
	if _, whole := timestamp.(int64); err != nil || !whole {
		item.Err = errors.New("its data is not JSON of at most 16 MiB, or its timestamp is not a whole number")
		return item, true
	}
	text := canon.AppendString(append(r.text[:0], `{"actor_id":`...), actor.String)
	text = append(append(text, `,"data":`...), doc.Value()...)
	text = canon.AppendString(append(text, `,"entry_id":`...), id.String)
	text = canon.AppendString(append(text, `,"event_type":`...), event.String)
	text = canon.AppendString(append(text, `,"hash":`...), hash.String)
	text = canon.AppendString(append(text, `,"previous_hash":`...), previous.String)
	r.text = fmt.Appendf(text, `,"timestamp":%d}`, timestamp)
	item.Text = r.text
	return item, true
}

// CheckEnd reports, once every row is read, SQLite's own sign of a cut end.
func (r *Rows) CheckEnd(c *check.Run) {
	if r.issued > max(0, r.seq) && c.Trust.Head == "" {
		c.NotProved("rows_deleted", "compare with a backup",
			"SQLite numbered %d rows but the last is %d, so some were probably deleted from the end", r.issued, r.seq)
	}
}
