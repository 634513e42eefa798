package receipt

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
)

// A Deletion states that one record is gone.
type Deletion struct {
	Kind        string // Pruning if empty, or Flush
	TargetID    string
	Sensitivity string    // the name of an identity.Sensitivity
	Reason      string    // one of DeletionReasons; it settles the role in which the signer signs
	At          time.Time // now if zero

	MemoryNodeID        string // the memory that a Flush folded the record into; if empty, it expired
	DelegationReceiptID string // the authority for a delegated_request
}

// SignDeletion makes a deletion certificate. The certificate holds no key, so
// it is checked with the signer's identity file, unless id is empty: then the
// signer is named by its did:key.
func SignDeletion(signer crypto.Signer, id string, d Deletion) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	why, ok := findReason(d.Reason)
	switch {
	case !ok:
		return nil, fmt.Errorf("the reason %q is not one of %s", d.Reason, strings.Join(DeletionReasons(), ", "))
	case d.MemoryNodeID != "" && d.Kind != Flush:
		return nil, errors.New("only a flush can name a memory")
	case (d.DelegationReceiptID != "") != (why.required == delegate):
		return nil, errors.New("a delegated_request, and no other reason, names a delegation receipt")
	}
	body := map[string]any{"kind": cmp.Or(d.Kind, Pruning), "target_id": d.TargetID, "sensitivity": d.Sensitivity, "reason": d.Reason}
	switch {
	case d.Kind != Flush:
		body["deleted_at"] = millisOrNow(d.At)
	case d.MemoryNodeID == "":
		body["flushed_at"], body["flushed_to"] = millisOrNow(d.At), "expire"
	default:
		body["flushed_at"], body["flushed_to"], body["memory_node_id"] = millisOrNow(d.At), "memory_node", d.MemoryNodeID
	}
	doc, err := canon.Marshal(body)
	if err != nil {
		return nil, err
	}
	s, err := sig.Sign(signer, doc.Value())
	if err != nil {
		return nil, err
	}
	block := map[string]string{"suite": sig.SuiteB64, "signature": s.B64(), roleShapes[why.required][0].Name: cmp.Or(id, key.DID())}
	switch why.required {
	case delegate:
		block["delegation_receipt_id"] = d.DelegationReceiptID
	case guardian:
		block["guardian_public_key"] = key.String()
	}
	signature, err := canon.Marshal(block)
	if err != nil {
		return nil, err
	}
	return check.SelfCheck(key, doc.With(roleBlocks[why.required], signature.Value()), checkDeletion)
}

// A Truncation states that a log has lost every entry before some time.
type Truncation struct {
	StoreID  string
	Before   time.Time
	Operator bool      // the signer runs the store for others
	At       time.Time // now if zero
}

// SignTruncation makes a horizon certificate with no witnesses. The id is as for SignDeletion.
func SignTruncation(signer crypto.Signer, id string, t Truncation) ([]byte, error) {
	key, err := sig.KeyOf(signer)
	if err != nil {
		return nil, err
	}
	at := millisOrNow(t.At)
	if t.Before.UnixMilli() > at {
		return nil, errors.New("a log cannot have been cut at a time that has yet to come")
	}
	who := map[string]string{"kind": "motebit", "motebit_id": cmp.Or(id, key.DID())}
	if t.Operator {
		who = map[string]string{"kind": "operator", "operator_id": cmp.Or(id, key.DID())}
	}
	doc, err := canon.Marshal(map[string]any{
		"kind": horizon, "subject": who, "store_id": t.StoreID, "horizon_ts": t.Before.UnixMilli(), "witnessed_by": []any{},
		"issued_at": at,
	})
	if err == nil {
		doc, err = sig.SignStandard(signer, doc)
	}
	if err != nil {
		return nil, err
	}
	return check.SelfCheck(key, doc, checkDeletion)
}

func millisOrNow(t time.Time) int64 {
	if t.IsZero() {
		t = time.Now()
	}
	return t.UnixMilli()
}
