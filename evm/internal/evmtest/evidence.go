// Package evmtest makes signed evidence of a prepared transaction, for tests.
package evmtest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"maps"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/go-json-experiment/json"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/evm/internal/wire"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/sig"
)

func key() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))
}

// Owner is the id that signs all evidence.
func Owner() string { return must.Get(sig.KeyOf(key())).SovereignID() }

// Prepared describes a signed transaction as it was before signing.
func Prepared(tx *types.Transaction) wire.Prepared {
	parsed := must.Get(wire.ParseTransaction(must.Get(tx.MarshalBinary())))
	return wire.Prepared{From: parsed.From, Unsigned: parsed.Unsigned}
}

// Approval signs an approval of p, with some members changed.
func Approval(p wire.Prepared, changes map[string]any) *evm.Evidence {
	return sign(p, map[string]any{
		"approval_id": "a1", "risk_level": 4, "verdict": "approved", "requested_at": 1, "resolved_at": 2,
	}, changes)
}

// Invocation signs a receipt of the call that sent p, with some members changed.
func Invocation(p wire.Prepared, changes map[string]any) *evm.Evidence {
	return sign(p, map[string]any{
		"invocation_id": "i1", "task_id": "t", "status": "completed", "result_hash": "", "started_at": 1, "completed_at": 2,
	}, changes)
}

func sign(p wire.Prepared, record, changes map[string]any) *evm.Evidence {
	e := &evm.Evidence{Salt: "5a17", Value: string(must.Get(json.Marshal(p)))}
	sum := sha256.Sum256(must.Get(canon.Marshal(map[string]string{"salt": e.Salt, "value": e.Value})).Value())
	maps.Copy(record, map[string]any{
		"motebit_id": Owner(), "public_key": must.Get(sig.KeyOf(key())), "device_id": "d", "suite": sig.SuiteB64,
		"tool_name": evm.Tool, "args_hash": hex.EncodeToString(sum[:]),
	})
	maps.Copy(record, changes)
	e.Record = []byte(must.Get(sig.SignStandard(key(), must.Get(canon.Marshal(record)))).Value())
	return e
}
