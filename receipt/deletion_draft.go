package receipt

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chit/chit/internal/draft"
	"github.com/chit/chit/internal/sig"
)

// SignDeletionDraft makes a deletion certificate of any kind from a JSON object, as
// `chit sign deletion` does. The object has the certificate's members, without
// its signatures; an unknown one is an error. The id is as for [SignDeletion].
func SignDeletionDraft(signer crypto.Signer, id string, text []byte) ([]byte, error) {
	d, err := draft.Parse(text)
	if err != nil {
		return nil, err
	}
	if d.Get("kind").Is(horizon) || !d.Has("kind") && d.Has("store_id") {
		key, err := sig.KeyOf(signer)
		if err != nil {
			return nil, err
		}
		truncation, err := readTruncationDraft(d, cmp.Or(id, key.DID()))
		if err != nil {
			return nil, err
		}
		return SignTruncation(signer, id, truncation)
	}
	deletion, err := readDeletionDraft(d)
	if err != nil {
		return nil, err
	}
	return SignDeletion(signer, id, deletion)
}

func readDeletionDraft(d draft.Draft) (Deletion, error) {
	var in struct {
		Kind                string `json:"kind"`
		TargetID            string `json:"target_id"`
		Sensitivity         string `json:"sensitivity"`
		Reason              string `json:"reason"`
		DeletedAt           int64  `json:"deleted_at"`
		FlushedAt           int64  `json:"flushed_at"`
		FlushedTo           string `json:"flushed_to"`
		MemoryNodeID        string `json:"memory_node_id"`
		DelegationReceiptID string `json:"delegation_receipt_id"`
	}
	if err := cmp.Or(d.Decode(&in), d.Require("target_id", "sensitivity")); err != nil {
		return Deletion{}, err
	}
	if in.FlushedTo != "" || in.MemoryNodeID != "" || in.FlushedAt != 0 {
		in.Kind = cmp.Or(in.Kind, Flush)
		if in.Kind != Flush {
			return Deletion{}, fmt.Errorf("not signed: only a %s has flushed_to, flushed_at or memory_node_id", Flush)
		}
	}
	flushedTo := "expire"
	if in.MemoryNodeID != "" {
		flushedTo = "memory_node"
	}
	if in.FlushedTo != "" && in.FlushedTo != flushedTo {
		return Deletion{}, errors.New("not signed: flushed_to is memory_node, with a memory_node_id, or expire, without one")
	}
	return Deletion{
		Kind:                in.Kind,
		TargetID:            in.TargetID,
		Sensitivity:         in.Sensitivity,
		Reason:              cmp.Or(in.Reason, "user_request"),
		At:                  fromMillis(cmp.Or(in.FlushedAt, in.DeletedAt)),
		MemoryNodeID:        in.MemoryNodeID,
		DelegationReceiptID: in.DelegationReceiptID,
	}, nil
}

func readTruncationDraft(d draft.Draft, signerID string) (Truncation, error) {
	var in struct {
		StoreID  string `json:"store_id"`
		Before   int64  `json:"horizon_ts"`
		IssuedAt int64  `json:"issued_at"`
		Subject  struct {
			Kind       string `json:"kind"`
			ID         string `json:"motebit_id"`
			OperatorID string `json:"operator_id"`
		} `json:"subject"`
	}
	if err := cmp.Or(d.Decode(&in, "kind"), d.Require("store_id", "horizon_ts")); err != nil {
		return Truncation{}, err
	}
	if err := cmp.Or(draft.CheckSigner(in.Subject.ID, signerID), draft.CheckSigner(in.Subject.OperatorID, signerID)); err != nil {
		return Truncation{}, err
	}
	if !slices.Contains([]string{"", "motebit", "operator"}, in.Subject.Kind) {
		return Truncation{}, errors.New("not signed: the subject's kind is motebit or operator")
	}
	return Truncation{
		StoreID:  in.StoreID,
		Before:   time.UnixMilli(in.Before),
		Operator: in.Subject.Kind == "operator",
		At:       fromMillis(in.IssuedAt),
	}, nil
}

// fromMillis leaves a time that was not given as the zero time.
func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
