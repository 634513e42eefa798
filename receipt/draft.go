package receipt

import (
	"bytes"
	"fmt"

	"github.com/chit/chit/internal/draft"
)

// ReadDraft fills r from a JSON object, as `chit sign receipt` does. The object has
// the receipt's own members, and may have "prompt". Any other member is an error.
func (r *Execution) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	for name := range d.Members() {
		if bytes.HasPrefix(name.Raw(), []byte("x_")) {
			return fmt.Errorf("not signed: Motebit's schema allows a receipt no member %.80s; put your own data in result", name)
		}
	}
	in := struct {
		*Execution
		Prompt string `json:"prompt"`
	}{r, r.Prompt}
	if err := d.Decode(&in); err != nil {
		return err
	}
	r.Prompt = in.Prompt
	if d.Has("result") {
		r.Result = d.Text("result") // unlike Decode, this keeps half of a cut emoji as it is
	}
	return nil
}

// ReadDraft fills r from a JSON object, as `chit sign invocation` does. The object
// may have "args" and "result" in place of their hashes. An unknown member is an error.
func (r *Invocation) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	if err := d.Decode(r, "args", "result"); err != nil {
		return err
	}
	if err := hashMember(d, "args", &r.ArgsHash); err != nil {
		return err
	}
	return hashMember(d, "result", &r.ResultHash)
}

// ReadDraft fills r from a JSON object, as `chit sign approval` does. The object needs
// "risk_level" and "verdict", and may have "args" in place of their hash. An unknown member is an error.
func (r *Approval) ReadDraft(text []byte) error {
	d, err := draft.Parse(text)
	if err != nil {
		return err
	}
	if err := d.Decode(r, "args"); err != nil {
		return err
	}
	if err := d.Require("risk_level", "verdict"); err != nil {
		return err
	}
	return hashMember(d, "args", &r.ArgsHash)
}

// hashMember sets a hash from the member that holds the value itself, if there is one.
func hashMember(d draft.Draft, member string, hash *string) error {
	value := d.Get(member)
	if value == nil {
		return nil
	}
	sum := hashOf(value)
	if *hash != "" && *hash != sum {
		return fmt.Errorf("not signed: %s_hash is not the hash of %[1]s", member)
	}
	*hash = sum
	return nil
}
