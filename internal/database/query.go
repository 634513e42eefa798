// Package database reads chains out of other programs' SQLite databases,
// without changing a database or leaving files beside it.
package database

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/chit/chit/internal/canon"
)

// ErrNoChain means that the database does not have the table that was looked for.
var ErrNoChain = errors.New("it is a SQLite database with no audit_chain table, and no table of Agent Receipts")

// maxRow bounds the bytes of a row. It leaves room for spacing in the JSON of the largest entry.
const maxRow = 2 * canon.MaxSize

// errAborted means that SQLite was stopped midway, so nothing more may be read through the connection.
var errAborted = errors.New("the database is damaged, or needs too much memory to read")

// A query is an open database, and the rows that are being read from it.
type query struct {
	conn   *sqlite3.Conn
	rows   *sqlite3.Stmt // nil once they have ended
	row    []value
	buffer []byte // holds the texts of row
	copied string
	err    error
}

// A value is one column of a row, copied out of SQLite's memory. A number is held as its digits.
type value struct {
	kind sqlite3.Datatype
	text []byte
}

func (v value) integer() (int64, error) { return strconv.ParseInt(string(v.text), 10, 64) }

// guard must be around every call of the library, which panics where a file takes more than its 256 MiB or overflows its stack.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", errAborted, cause)
		}
	}()
	return call()
}

// connect opens a database that must have a plain table, with the column unless that is empty.
func (r *query) connect(path, table, column string) error {
	uri, err := r.locate(path)
	if err != nil {
		return err
	}
	uri += "&vfs=" + fileSystem() + "&_pragma=busy_timeout(5000)&_pragma=trusted_schema(0)"
	// The library would take any eight bytes reserved in each page for a checksum of its own.
	uri += "&_pragma=checksum_verification(0)"
	err = guard(func() (err error) {
		r.conn, err = sqlite3.OpenFlags(uri, sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
		if err == nil {
			r.conn.Limit(sqlite3.LIMIT_LENGTH, maxRow)
		}
		return err
	})
	if err != nil {
		return err
	}
	// A view or a computed column in an untrusted file could run for ever.
	err = r.start(fmt.Sprintf(`SELECT 1 WHERE EXISTS (SELECT 1 FROM sqlite_schema WHERE name = %[1]s AND type = 'table' AND rootpage > 0)
		AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE lower(name) IN (%[1]s, 'sqlite_sequence') AND type = 'view')
		AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(%[1]s) WHERE hidden > 0)
		AND (%[2]s = '' OR EXISTS (SELECT 1 FROM pragma_table_xinfo(%[1]s) WHERE name = %[2]s))`, sqlite3.Quote(table), sqlite3.Quote(column)))
	if err != nil {
		return err
	}
	if !r.next() && r.err == nil {
		return ErrNoChain
	}
	return r.err
}

// start prepares a statement in place of the one before.
func (r *query) start(statement string) error {
	r.stop()
	return guard(func() (err error) {
		r.rows, _, err = r.conn.Prepare(statement)
		if err == nil {
			r.row = make([]value, r.rows.ColumnCount())
		}
		return err
	})
}

// next fills r.row. It is false after the last row, and from the first failure on.
func (r *query) next() bool {
	if r.err != nil || r.rows == nil {
		return false
	}
	found := false
	r.err = guard(func() error {
		found = r.rows.Step()
		if !found {
			return r.rows.Err()
		}
		return r.copyRow()
	})
	if !found {
		// Another step would start again from the first row.
		r.stop()
	}
	return found && r.err == nil
}

func (r *query) copyRow() error {
	r.buffer = r.buffer[:0]
	for i := range r.row {
		var digits [32]byte
		var text []byte
		kind := r.rows.ColumnType(i)
		switch kind {
		case sqlite3.INTEGER:
			text = strconv.AppendInt(digits[:0], r.rows.ColumnInt64(i), 10)
		case sqlite3.FLOAT:
			text = strconv.AppendFloat(digits[:0], r.rows.ColumnFloat(i), 'g', -1, 64)
		case sqlite3.TEXT:
			text = r.rows.ColumnRawText(i)
		case sqlite3.BLOB:
			text = r.rows.ColumnRawBlob(i)
		case sqlite3.NULL:
		}
		from := len(r.buffer)
		if from+len(text) > maxRow {
			return sqlite3.TOOBIG
		}
		r.buffer = append(r.buffer, text...)
		r.row[i] = value{kind, r.buffer[from:len(r.buffer):len(r.buffer)]}
	}
	return r.rows.Err()
}

func (r *query) stop() {
	_ = guard(r.rows.Close)
	r.rows = nil
}

// locate gives a read-only address under which rows in the write-ahead file count.
func (r *query) locate(path string) (string, error) {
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
	case !exists["-wal"] && writesAhead(path) && !mayNeedRollback(path):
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

// writesAhead reports whether a database's header asks for a write-ahead file.
// Any other database needs no side file to be read, but needs the lock: a program that is using it leaves no sign between writes.
func writesAhead(path string) bool {
	const readVersionAt, writeAhead = 19, 2
	version, err := byteAt(path, readVersionAt)
	return err == nil && version == writeAhead
}

// mayNeedRollback reports whether a database's journal may hold half a write. To SQLite, one that is empty or starts with zero is spent.
func mayNeedRollback(path string) bool {
	first, err := byteAt(path+"-journal", 0)
	return first != 0 || err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrNotExist)
}

func byteAt(path string, offset int64) (byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var b [1]byte
	_, err = file.ReadAt(b[:], offset)
	return b[0], err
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

// Err is the failure that ended the rows, if any.
func (r *query) Err() error { return r.err }

// Close releases the database.
func (r *query) Close() {
	r.stop()
	_ = guard(r.conn.Close)
	if r.copied != "" {
		_ = os.RemoveAll(r.copied)
	}
}
