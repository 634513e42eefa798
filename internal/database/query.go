// Package database reads chains out of other programs' SQLite databases,
// without changing a database or leaving files beside it.
package database

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// ErrNoChain means that the database does not have the table that was looked for.
var ErrNoChain = errors.New("it is a SQLite database with no audit_chain table, and no table of Agent Receipts")

// A query is an open database, and the rows that are being read from it.
type query struct {
	db     *sql.DB
	rows   *sql.Rows
	copied string
	err    error
}

// connect opens a database that must have a plain table, with the column unless that is empty.
func (r *query) connect(path, table, column string) error {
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
	err = r.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?1 AND type = 'table' AND rootpage > 0)
		AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE lower(name) IN (?1, 'sqlite_sequence') AND type = 'view')
		AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden > 0)
		AND (?2 = '' OR EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE name = ?2))`, table, column).Scan(&plain)
	if err == nil && !plain {
		return ErrNoChain
	}
	return err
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

// Err is the failure that ended the rows, if any.
func (r *query) Err() error { return errors.Join(r.err, r.rows.Err()) }

// Close releases the database.
func (r *query) Close() {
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
