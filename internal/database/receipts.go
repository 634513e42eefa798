package database

import (
	"fmt"

	"github.com/ncruces/go-sqlite3"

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
		err = r.start(fmt.Sprintf(`SELECT CASE WHEN octet_length(receipt_json) <= %d THEN receipt_json END
			FROM receipts ORDER BY chain_id, sequence`, canon.MaxSize))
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
	if !r.next() {
		return split.Item{}, false
	}
	r.count++
	item := split.Item{Element: r.count, Text: r.row[0].text}
	if r.row[0].kind == sqlite3.NULL {
		item.Err = canon.ErrTooLarge
	}
	return item, true
}
