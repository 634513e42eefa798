// Package motebitdb reads the audit chain out of Motebit's SQLite database,
// without changing the database or leaving files beside it.
package motebitdb

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
)

// ErrNoChain means that the database is not Motebit's.
var ErrNoChain = errors.New("it is a SQLite database with no audit_chain table")

// Rows yields the chain's entries as JSON.
type Rows struct {
	db     *sql.DB
	rows   *sql.Rows
	copied string
	parser canon.Parser
	text   []byte
	seq    int64
	issued int64 // the highest row number that SQLite ever gave out
	err    error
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
	uri, err := r.locate(path)
	if err != nil {
		return err
	}
	r.db, err = sql.Open("sqlite", uri+"&_pragma=busy_timeout(5000)&_pragma=trusted_schema(0)")
	if err != nil {
		return err
	}
	// A view or a computed column in an untrusted file could run for ever.
	var plain bool
	if err := r.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'audit_chain' AND type = 'table' AND rootpage > 0)
		AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE lower(name) IN ('audit_chain', 'sqlite_sequence') AND type = 'view')
		AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo('audit_chain') WHERE hidden > 0)`).Scan(&plain); err != nil {
		return err
	} else if !plain {
		return ErrNoChain
	}
	// The table is absent from a database that never counted rows, and that is no fault.
	_ = r.db.QueryRow(`SELECT seq FROM sqlite_sequence WHERE name = 'audit_chain'`).Scan(&r.issued)
	r.rows, err = r.db.Query(`SELECT seq, entry_id, timestamp, event_type, actor_id, previous_hash, hash,
		CASE WHEN octet_length(data) <= ? THEN data END FROM audit_chain ORDER BY _rowid_`, canon.MaxSize)
	return err
}

// locate gives a read-only address under which rows in the write-ahead file count.
func (r *Rows) locate(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", err
	}
	exists := map[string]bool{}
	for _, suffix := range []string{"-wal", "-shm", "-journal"} {
		info, err := os.Lstat(path + suffix)
		// An untrusted link could lead to an endless device, or to a file that SQLite would write.
		exists[suffix] = err == nil
		if err == nil && !info.Mode().IsRegular() {
			return "", fmt.Errorf("its %s file is not a plain file", suffix)
		}
	}
	query := "mode=ro"
	switch {
	case !exists["-wal"] && !exists["-journal"]:
		// Otherwise SQLite would make side files, or fail where it cannot.
		query += "&immutable=1"
	case exists["-wal"] && !exists["-shm"]:
		// No program has it open, and SQLite needs to write an index of the write-ahead file.
		r.copied, err = os.MkdirTemp("", "chit-")
		if err != nil {
			return "", err
		}
		to := filepath.Join(r.copied, "db")
		if err := errors.Join(copyFile(to, path), copyFile(to+"-wal", path+"-wal")); err != nil {
			return "", err
		}
		path = to
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}).String(), nil
}

func copyFile(to, from string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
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

// Err is the failure that ended the rows, if any.
func (r *Rows) Err() error { return errors.Join(r.err, r.rows.Err()) }

// CheckEnd reports, once every row is read, SQLite's own sign of a cut end.
func (r *Rows) CheckEnd(c *check.Run) {
	if r.issued > max(0, r.seq) && c.Trust.Head == "" {
		c.NotProved("rows_deleted", "compare with a backup",
			"SQLite numbered %d rows but the last is %d, so some were probably deleted from the end", r.issued, r.seq)
	}
}

// Close releases the database.
func (r *Rows) Close() {
	if r.rows != nil {
		_ = r.rows.Close()
	}
	if r.db != nil {
		_ = r.db.Close()
	}
	if r.copied != "" {
		_ = os.RemoveAll(r.copied)
	}
}
