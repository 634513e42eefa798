package oracle

import "github.com/chit/chit/internal/canon"

// GrantOf finds the grant in a record, which is a grant or holds one.
func GrantOf(record canon.Doc) canon.Value {
	if record.Has("grant") {
		return record.Get("grant")
	}
	return record.Value()
}

// MarkedRevoked reads a mark that anyone can add or strip, so it can only count against a grant.
func MarkedRevoked(record canon.Doc) bool {
	flag := record.Get("revoked")
	return !flag.Missing() && flag.Kind() != 'f' || !record.Get("revokedAt").Missing()
}
