package receipt

import (
	"cmp"
	"crypto"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

// How a task or a call ended, besides [Denied].
const (
	Completed = "completed"
	Failed    = "failed"
)

// An Author is who signs a receipt. Sign fills in what is zero from the
// signing key, so a key that has come by rotation needs its ID set.
type Author struct {
	ID        string       `json:"motebit_id"`
	PublicKey identity.Key `json:"public_key"`
	DeviceID  string       `json:"device_id"`
}

func (a *Author) fill(signer crypto.Signer) error {
	a.DeviceID = cmp.Or(a.DeviceID, check.DefaultDevice)
	return check.Signatory(signer, &a.ID, &a.PublicKey)
}

// An Execution is the receipt of one task. Times are Unix milliseconds.
type Execution struct {
	TaskID string `json:"task_id"`
	Author
	SubmittedAt    int64    `json:"submitted_at"`
	CompletedAt    int64    `json:"completed_at"`
	Status         string   `json:"status"`
	Result         string   `json:"result"`
	ToolsUsed      []string `json:"tools_used"`
	MemoriesFormed int64    `json:"memories_formed"`
	// Prompt gives PromptHash, and is not itself in the receipt.
	Prompt     string `json:"-"`
	PromptHash string `json:"prompt_hash"`
	ResultHash string `json:"result_hash"`
	// Delegations are the signed receipts of the tasks that this one delegated.
	Delegations      []json.RawMessage `json:"delegation_receipts,omitzero"`
	RelayTaskID      string            `json:"relay_task_id,omitzero"`
	DelegatedScope   string            `json:"delegated_scope,omitzero"`
	SourceDigest     *SourceDigest     `json:"source_digest,omitzero"`
	SourceProjection string            `json:"source_projection,omitzero"`
	Origin           string            `json:"invocation_origin,omitzero"`
}

// A SourceDigest is the hash of the source that a result was drawn from.
type SourceDigest struct {
	Algorithm string `json:"algorithm"`
	Value     string `json:"value"`
}

// Sign fills in the ids, times, status and hashes that are zero, and gives the
// receipt as canonical JSON. It refuses one that would not verify.
func (r *Execution) Sign(signer crypto.Signer) ([]byte, error) {
	if err := r.fill(signer); err != nil {
		return nil, err
	}
	fillID(&r.TaskID)
	fillTimes(&r.SubmittedAt, &r.CompletedAt)
	r.Status = cmp.Or(r.Status, Completed)
	if r.PromptHash == "" {
		r.PromptHash = HashText(r.Prompt)
	} else if r.Prompt != "" && r.PromptHash != HashText(r.Prompt) {
		return nil, errors.New("not signed: prompt_hash is not the hash of the prompt")
	}
	hash := HashText(r.Result)
	r.ResultHash = cmp.Or(r.ResultHash, hash)
	if r.ResultHash != hash {
		return nil, errors.New("not signed: result_hash is not the hash of the result")
	}
	return check.SignText(signer, r.unsigned(), r.CompletedAt, checkReceipt)
}

// Nest adds the signed receipt of a task that this one delegated.
func (r *Execution) Nest(signed []byte) error {
	doc, err := canon.Parse(signed)
	if err == nil {
		r.Delegations = append(r.Delegations, json.RawMessage(doc.Value()))
	}
	return err
}

// An Invocation is the receipt of one tool call. Its hashes come from [HashValue].
type Invocation struct {
	InvocationID string `json:"invocation_id"`
	TaskID       string `json:"task_id"`
	Author
	ToolName    string `json:"tool_name"`
	StartedAt   int64  `json:"started_at"`
	CompletedAt int64  `json:"completed_at"`
	Status      string `json:"status"`
	ArgsHash    string `json:"args_hash"`
	ResultHash  string `json:"result_hash"`
	Origin      string `json:"invocation_origin,omitzero"`
}

// Sign is as for an [Execution]. An empty hash becomes that of no arguments, or of no result.
func (r *Invocation) Sign(signer crypto.Signer) ([]byte, error) {
	if err := r.fill(signer); err != nil {
		return nil, err
	}
	fillID(&r.InvocationID)
	fillID(&r.TaskID)
	fillTimes(&r.StartedAt, &r.CompletedAt)
	fillHash(&r.ArgsHash, "{}")
	fillHash(&r.ResultHash, "null")
	r.Status = cmp.Or(r.Status, Completed)
	return check.SignText(signer, r.unsigned(), r.CompletedAt, checkInvocation)
}

// An Approval is someone's yes or no to one tool call.
type Approval struct {
	ApprovalID string `json:"approval_id"`
	Author
	ToolName     string `json:"tool_name"`
	ArgsHash     string `json:"args_hash"`
	RiskLevel    int    `json:"risk_level"`
	Verdict      string `json:"verdict"`
	RequestedAt  int64  `json:"requested_at"`
	ResolvedAt   int64  `json:"resolved_at"`
	DeniedReason string `json:"denied_reason,omitzero"`
	RunID        string `json:"run_id,omitzero"`
}

// Sign is as for an [Invocation]. The verdict has no default.
func (r *Approval) Sign(signer crypto.Signer) ([]byte, error) {
	if err := r.fill(signer); err != nil {
		return nil, err
	}
	fillID(&r.ApprovalID)
	fillTimes(&r.RequestedAt, &r.ResolvedAt)
	fillHash(&r.ArgsHash, "{}")
	return check.Sign(signer, r, r.ResolvedAt, checkApproval)
}

// HashText is the hash of a prompt, or of a task's result.
func HashText(text string) string {
	if utf8.ValidString(text) {
		return hashOf([]byte(text))
	}
	return hashOf(canon.String(text).AppendUTF8(nil)) // as a verifier will read it
}

// HashValue is the hash of a tool's arguments or result: that of their canonical JSON.
func HashValue(value any) (string, error) {
	doc, err := canon.Marshal(value)
	if err != nil {
		return "", err
	}
	return hashOf(doc.Value()), nil
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func fillID(id *string) {
	if *id == "" {
		*id = uuid.NewString()
	}
}

func fillHash(hash *string, of string) {
	if *hash == "" {
		*hash = hashOf([]byte(of))
	}
}

func fillTimes(start, end *int64) {
	if *end == 0 {
		*end = time.Now().UnixMilli()
	}
	*start = cmp.Or(*start, *end)
}
