package governance

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/sig"
	_ "github.com/chit/chit/receipt" // registers its kinds
)

// A Range is the entries from First to Last, both included.
type Range struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Parse sets r from one entry's number, or from two as in "7-9".
func (r *Range) Parse(text string) error {
	from, to, ranged := strings.Cut(text, "-")
	if !ranged {
		to = from
	}
	first, firstErr := strconv.ParseInt(from, 10, 64)
	last, lastErr := strconv.ParseInt(to, 10, 64)
	if firstErr != nil || lastErr != nil || last < first {
		return fmt.Errorf("%.40q is not an entry's number, or a range such as 7-9", text)
	}
	*r = Range{first, last}
	return nil
}

// An Erasure is the removal of the payloads of one sensitivity from some entries.
type Erasure struct {
	Sensitivity identity.Sensitivity `json:"sensitivity"`
	Entries     []Range              `json:"entries"`
}

// Covers reports whether the erasure took an entry's payload.
func (e *Erasure) Covers(index int64, sensitivity identity.Sensitivity) bool {
	for _, r := range e.Entries {
		if r.First <= index && index <= r.Last {
			return sensitivity == e.Sensitivity
		}
	}
	return false
}

// Target is the target_id of the erasure's certificate, such as "chit/…#4,7-9".
func (e *Erasure) Target(log string) string {
	parts := make([]string, len(e.Entries))
	for i, r := range e.Entries {
		parts[i] = strconv.FormatInt(r.First, 10)
		if r.Last > r.First {
			parts[i] += "-" + strconv.FormatInt(r.Last, 10)
		}
	}
	return log + "#" + strings.Join(parts, ",")
}

// ParseErasure reads what a log's deletion certificate says was erased.
func ParseErasure(certificate []byte) (*Erasure, error) {
	doc, err := canon.Parse(certificate)
	if err != nil {
		return nil, err
	}
	e := new(Erasure)
	_, list, _ := strings.Cut(doc.Text("target_id"), "#")
	for part := range strings.SplitSeq(list, ",") {
		var entries Range
		if entries.Parse(part) != nil {
			return nil, errors.New("the certificate's target is not a list of entries")
		}
		e.Entries = append(e.Entries, entries)
	}
	return e, e.Sensitivity.UnmarshalText(doc.Get("sensitivity").Raw())
}

// CheckErasure requires a certificate to be the agent's, and about this log.
func (gov *Verified) CheckErasure(certificate []byte) error {
	doc, err := canon.Parse(certificate)
	if err != nil {
		return err
	}
	e, err := ParseErasure(certificate)
	if err != nil {
		return err
	}
	if e.Target(gov.Log) != doc.Text("target_id") {
		return errors.New("the certificate is about another log")
	}
	err = check.Standalone(func(run *check.Run) {
		run.Trust.Pins = []check.Pin{{Key: sig.Key(gov.AgentKey)}}
		check.TypeDeletionCertificate.Check(run, doc)
	})
	if err != nil {
		return fmt.Errorf("the deletion certificate: %w", err)
	}
	return nil
}
