package audit

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
)

// cosignatures are what witnesses and a fleet log have signed about a log, as far
// as the caller asked for it. They must be read before the log's checkpoint: the
// other way round, a log that grew in between would look rolled back.
type cosignatures struct {
	cosign.Demand
	byWitness []witnessFiles // of each of Witnesses
	inclusion cosign.Inclusion
	noProof   error
}

// witnessFiles are what one witness has signed or refused.
type witnessFiles struct {
	name          string
	cosigned      []cosign.Cosignature
	noCosignature error  // why its file gave no cosignature
	refusal       string // unsigned: the publisher's own note
}

func readCosignatures(c *check.Run, dir fs.FS) *cosignatures {
	t := c.Trust
	demand, err := cosign.ParseDemand(t.Witnesses, t.Quorum, t.WitnessAge, t.Fleet)
	if err != nil {
		c.Fail("bad_witness", "", "%v", err)
	}
	o := &cosignatures{Demand: demand}
	for _, w := range o.Witnesses {
		witness := witnessFiles{name: w.Name()}
		saved, err := cosign.ReadFile(dir, w.File())
		var cosigned cosign.Cosignature
		if err == nil {
			cosigned, err = w.Open(saved)
		}
		witness.noCosignature = err
		if err == nil {
			witness.cosigned = append(witness.cosigned, cosigned)
		}
		// The caller's own checkpoint may carry cosignatures too.
		if cosigned, err := w.Open(cosign.Tidy(t.Checkpoint)); err == nil {
			witness.cosigned = append(witness.cosigned, cosigned)
		}
		if refusal, err := cosign.ReadFile(dir, w.RefusalFile()); err == nil {
			witness.refusal = fmt.Sprintf("%s refused the log when it was last published: %.200s",
				witness.name, strings.TrimSpace(string(refusal)))
		}
		o.byWitness = append(o.byWitness, witness)
	}
	if o.Fleet != nil {
		var proof []byte
		proof, o.noProof = cosign.ReadFile(dir, o.Fleet.ProofFile())
		if o.noProof == nil {
			o.inclusion, o.noProof = o.Fleet.OpenProof(proof)
		}
	}
	return o
}

// wanted has a key for each size of the log whose root check needs.
func (o *cosignatures) wanted() map[int64]tlog.Hash {
	roots := map[int64]tlog.Hash{}
	for _, witness := range o.byWitness {
		for _, cosigned := range witness.cosigned {
			roots[cosigned.N] = tlog.Hash{}
		}
	}
	if o.Fleet != nil && o.noProof == nil {
		roots[o.inclusion.N] = tlog.Hash{}
	}
	return roots
}

// logRoots is a log whose own hashes and signatures are valid, with its roots at the sizes asked for.
type logRoots struct {
	origin string
	size   int64
	roots  map[int64]tlog.Hash
}

// extends fails the log unless it starts with the tree that somebody signed for.
func (l logRoots) extends(c *check.Run, who string, h cosign.Head) bool {
	const hint = "find the copy of the log that was published"
	switch {
	case h.Origin != l.origin:
		c.Fail("other_log", hint, "%s signed for the log %.80q, and this is %s", who, h.Origin, l.origin)
	case h.N > l.size:
		c.Fail("rolled_back", hint, "%s signed for %d entries and the log has %d: it was rolled back", who, h.N, l.size)
	case h.N > 0 && l.roots[h.N] != h.Hash:
		c.Fail("forked", hint, "the first %d entries are not the ones that %s signed for: the log has forked", h.N, who)
	default:
		return true
	}
	return false
}

// check compares a valid log with the caller's demand, and reports whether that
// named any witness. A nil o stands for a log that came without its folder.
func (o *cosignatures) check(c *check.Run, current *governance.Verified, size int64, roots map[int64]tlog.Hash) bool {
	if o == nil {
		if len(c.Trust.Witnesses) > 0 || c.Trust.Fleet != "" {
			c.Fail("no_quorum", "check the log's whole folder", "entries alone carry no cosignature and no fleet proof")
		}
		return false
	}
	log := logRoots{current.Log, size, roots}
	if len(o.Witnesses) > 0 {
		o.checkWitnesses(c, log)
	}
	if o.Fleet != nil {
		o.checkFleet(c, log)
	}
	return len(o.Witnesses) > 0
}

// A coverage is how much of the log one witness vouches for.
type coverage struct {
	Name    string    `json:"name"`
	Entries int64     `json:"entries"`
	Time    time.Time `json:"time"`
}

// best is the longest of a witness's cosignatures that count, or the reason why none does.
func (o *cosignatures) best(c *check.Run, log logRoots, witness witnessFiles) (best coverage, absent string) {
	absent = fmt.Sprintf("%s: %v", witness.name, witness.noCosignature)
	for _, cosigned := range witness.cosigned {
		switch {
		case !log.extends(c, witness.name, cosigned.Head) || cosigned.N == 0:
			absent = witness.name + " cosigned none of these entries"
		case o.MaxAge > 0 && time.UnixMilli(c.Trust.Now).Sub(cosigned.Time) > o.MaxAge:
			absent = fmt.Sprintf("%s last cosigned at %s, more than %s before the time of checking",
				witness.name, check.Time(cosigned.Time.UnixMilli()), o.MaxAge)
		case cosigned.N > best.Entries || cosigned.N == best.Entries && cosigned.Time.After(best.Time):
			best = coverage{witness.name, cosigned.N, cosigned.Time}
		}
	}
	if witness.refusal != "" {
		return coverage{}, witness.refusal
	}
	return best, absent
}

func (o *cosignatures) checkWitnesses(c *check.Run, log logRoots) {
	var counted []coverage
	var absent []string
	for _, witness := range o.byWitness {
		best, why := o.best(c, log, witness)
		if best.Entries > 0 {
			counted = append(counted, best)
		} else {
			absent = append(absent, why)
		}
	}
	if c.Failed() {
		return
	}
	if len(counted) < o.Quorum {
		c.Fail("no_quorum", "check the keys, and run `chit audit publish` at the gate",
			"cosigned by %d of the %d witnesses required: %s", len(counted), o.Quorum, strings.Join(absent, "; "))
		return
	}
	slices.SortStableFunc(counted, func(a, b coverage) int { return cmp.Or(cmp.Compare(b.Entries, a.Entries), b.Time.Compare(a.Time)) })
	entries := counted[o.Quorum-1].Entries
	since := slices.MinFunc(counted[:o.Quorum], func(a, b coverage) int { return a.Time.Compare(b.Time) }).Time
	c.Detail("cosigned", map[string]any{"entries": entries, "time": since, "quorum": o.Quorum, "witnesses": counted})
	age := max(time.UnixMilli(c.Trust.Now).Sub(since), 0)
	at := check.Time(since.UnixMilli())
	c.Fact("cosigned", "%d of %d entries, by a quorum of %d in %d, at %s (%s ago)",
		entries, log.size, o.Quorum, len(o.Witnesses), at, formatAge(age))
	for _, witness := range o.byWitness {
		if witness.refusal != "" {
			c.NotProved("witness_refused", "ask that witness's operator what it has seen", "%s", witness.refusal)
		}
	}
	if entries < log.size {
		c.NotProved("not_cosigned", "run `chit audit publish` at the gate, or accept the rest with --allow-unproven",
			"only the first %d of %d entries are cosigned; the rest could be a fork", entries, log.size)
	}
	if o.MaxAge == 0 && age > defaultMaxAge {
		c.NotProved("cosignature_old",
			"ask for a newly published copy, pass --at with the time at which you got this one, or allow more with --witness-age",
			"it was last cosigned %s ago, and a copy restored from then would look the same", formatAge(age))
	}
	c.NotChecked("that the log did not go on after " + at + ": an older copy carries genuine cosignatures (--witness-age bounds how old)")
}

// defaultMaxAge is how old cosignatures may be, if the caller does not say, before they
// leave the log unproven. A daemon renews them every minute, even on an idle log.
const defaultMaxAge = 24 * time.Hour

func formatAge(age time.Duration) string {
	if days := age / (24 * time.Hour); days > 1 {
		return fmt.Sprintf("%d days", int64(days))
	}
	return age.Truncate(time.Second).String()
}

func (o *cosignatures) checkFleet(c *check.Run, log logRoots) {
	in, who := o.inclusion, "the fleet log "+o.Fleet.Origin
	if o.noProof != nil {
		c.Fail("no_fleet_proof", "check the key, and run `chit audit publish` at the gate", "%s: %v", who, o.noProof)
		return
	}
	if !log.extends(c, who, in.Head) {
		return
	}
	c.Detail("fleet", map[string]any{"origin": o.Fleet.Origin, "index": in.Index, "entries": in.N})
	c.Fact("published", "%d of %d entries, as entry %d of %s", in.N, log.size, in.Index, o.Fleet.Origin)
	if in.N < log.size {
		c.NotProved("not_published", "run `chit audit publish` at the gate, or accept the rest with --allow-unproven",
			"only the first %d of %d entries are in %s", in.N, log.size, who)
	}
	c.NotChecked("that the gate published no other history to the fleet log, which `chit-log audit` checks")
}
