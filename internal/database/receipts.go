package database

import (
	"database/sql"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/split"
)

// Receipts yields the receipts in the store of an Agent Receipts daemon.
type Receipts struct {
	query
	count int
}

// OpenReceipts starts reading a store. The caller must Close the result.
func OpenReceipts(path string) (*Receipts, error) {
	r := new(Receipts)
	err := r.connect(path, "receipts", "receipt_json")
	if err == nil {
		// The other columns are not signed, and give only the order.
		r.rows, err = r.db.Query(`SELECT CASE WHEN octet_length(receipt_json) <= ? THEN receipt_json END
			FROM receipts ORDER BY chain_id, sequence`, canon.MaxSize)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// HasReceipts reports whether a database can be read as such a store.
func HasReceipts(path string) bool {
	r := new(query)
	defer r.Close()
	return r.connect(path, "receipts", "receipt_json") == nil
}

// Next gives the next receipt.
func (r *Receipts) Next() (split.Item, bool) {
	if r.err != nil || !r.rows.Next() {
		return split.Item{}, false
	}
	var text sql.RawBytes
	r.err = r.rows.Scan(&text)
	r.count++
	item := split.Item{Element: r.count, Text: text}
	if text == nil {
		item.Err = canon.ErrTooLarge
	}
	return item, r.err == nil
}
