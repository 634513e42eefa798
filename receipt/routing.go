package receipt

import (
	"math"
	"unicode/utf16"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

const (
	rankingVersion = "motebit-worker-selection@1"
	// maxCounts bounds the work of one draw. Motebit caps its counts near 100.
	maxCounts = 512
	// tolerance allows for logarithms that differ in their last digits between languages.
	tolerance = 1e-9

	mismatchHint = "the delegator did sign this, so ask it why its choice does not follow"
)

var routingShape = []check.Member{
	{Name: "delegator_motebit_id", Form: check.Name},
	{Name: "capability", Form: check.Text},
	{Name: "candidates", Form: check.List},
	{Name: "winner_motebit_id", Form: check.Name},
	{Name: "seed", Form: check.Text},
	{Name: "weights", Form: check.Object},
	{Name: "issued_at", Form: check.Millis},
}

// isRouting recognises a routing transcript of any version.
func isRouting(doc canon.Doc) bool { return specStarts(doc, "motebit/routing-transcript@") }

// checkRouting verifies a delegator's record of why it hired one worker, and
// makes the choice again from the inputs in that record, as section 4 of
// motebit/routing-transcript@1.0 describes.
func checkRouting(c *check.Run, doc canon.Doc) {
	if !knownSpec(c, doc, "motebit/routing-transcript@1.0") || !c.Shape(doc, routingShape) {
		return
	}
	r := rank(doc)
	switch {
	case r.candidates == 0:
		c.Fail("empty_candidates", check.TamperedHint, "it chooses among nobody")
		return
	case !r.listed:
		c.Fail("winner_not_in_candidates", check.TamperedHint, "its winner is not among its candidates")
		return
	case !checkIssuerSignature(c, doc, doc.Get("delegator_public_key"), doc.Text("delegator_motebit_id")):
		return
	}
	switch {
	case doc.Get("pinned").Kind() == 't' && r.candidates == 1: // hired by name, with nothing to rank
	case !doc.Get("algorithm_version").Is(rankingVersion):
		c.NotProved("unsupported_algorithm_version", "a newer chit may know it",
			"its choice cannot be made again: it ranks by %.60q", doc.Text("algorithm_version"))
	case r.fault != "":
		c.NotProved(r.fault, mismatchHint, "the figures for %.80s do not follow from its seed and counts", r.faulty)
	case math.IsInf(r.winnerScore, -1):
		c.NotProved("winner_mismatch", mismatchHint, "its own figures put no trust in its winner")
	case r.winnerScore < r.bestScore-tolerance || r.outranked:
		c.Detail("recomputed_winner", r.best.Text())
		c.NotProved("winner_mismatch", mismatchHint, "by its own figures %.80s should have won", r.best)
	}
	if c.Explain {
		c.Fact("hired", "%s for %s, of %d", doc.Text("winner_motebit_id"), doc.Text("capability"), r.candidates)
		c.NotChecked("that the candidates, their records and the seed were honestly come by")
	}
}

// A ranking is the outcome of scoring a transcript's candidates again.
type ranking struct {
	candidates             int
	listed                 bool // the stated winner is a candidate
	best                   canon.Value
	bestScore, winnerScore float64
	outranked              bool // the stated winner loses an exact tie
	fault                  string
	faulty                 canon.Value
}

func number(doc canon.Doc, name string) float64 {
	f, _ := doc.Get(name).Float()
	return f
}

func rank(doc canon.Doc) ranking {
	r := ranking{bestScore: math.Inf(-1)}
	weights := doc.Get("weights").Doc()
	winner := doc.Get("winner_motebit_id")
	trust := number(weights, "trust")
	reliability := number(weights, "reliability")
	cost := number(weights, "cost")
	explored := exploration{
		seed:     hashText(fnvStart, doc.Text("seed")+"|"),
		strength: min(max(number(doc, "strength"), 0), 1), boost: number(doc, "bond_explore_boost"),
	}
	var candidate canon.Doc
	var bestInputs, winnerInputs [3]float64
	for _, item := range doc.Get("candidates").Items() {
		r.candidates++
		candidate = item.Index(candidate)
		id := candidate.Get("motebit_id")
		in := [3]float64{number(candidate, "trust_axis"), number(candidate, "reliability_axis"), number(candidate, "unit_cost")}
		if r.fault == "" {
			r.fault, r.faulty = explored.check(candidate, in[0], in[1]), id
		}
		// Every candidate is given the same latency, so that term changes no order.
		score := trust*in[0] + reliability*in[1] + cost/(1+in[2])
		if in[0] == 0 || math.IsNaN(score) {
			score = math.Inf(-1) // with no trust at all, a candidate is out of reach
		}
		if string(id) == string(winner) {
			r.listed, r.winnerScore, winnerInputs = true, score, in
		}
		if score > r.bestScore || score == r.bestScore && id.Text() < r.best.Text() {
			r.best, r.bestScore, bestInputs = id, score, in
		}
	}
	r.outranked = r.best != nil && bestInputs == winnerInputs && string(r.best) != string(winner)
	return r
}

// An exploration is how a transcript mixed chance into its candidates' records.
type exploration struct {
	seed            uint32
	strength, boost float64
}

// check names what is wrong with a candidate's figures, if anything.
func (d exploration) check(candidate canon.Doc, trust, reliability float64) string {
	if candidate.Get("alpha").Missing() || candidate.Get("beta").Missing() {
		return ""
	}
	alpha, beta := candidate.Int("alpha"), candidate.Int("beta")
	if alpha < 1 || beta < 1 || alpha+beta > maxCounts {
		return "theta_mismatch"
	}
	quality, strength := float64(alpha)/float64(alpha+beta), d.strength
	if candidate.Get("bonded").Kind() == 't' {
		strength = min(1, strength*d.boost)
	}
	if strength > 0 {
		random := mulberry32(hashText(d.seed, candidate.Text("motebit_id")))
		successes, failures := random.gamma(alpha), random.gamma(beta)
		theta := successes / (successes + failures)
		if math.Abs(number(candidate, "theta")-theta) > tolerance {
			return "theta_mismatch"
		}
		quality += strength * (theta - quality)
	}
	if math.Abs(trust-quality) > tolerance || math.Abs(reliability-quality) > tolerance {
		return "axis_mismatch"
	}
	return ""
}

const fnvStart = 0x811c9dc5

// hashText continues FNV-1a over UTF-16 code units, which hash/fnv cannot take.
func hashText(h uint32, text string) uint32 {
	var units [2]uint16
	for _, r := range text {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			h = (h ^ uint32(unit)) * 0x01000193
		}
	}
	return h
}

// mulberry32 is the generator of that name, which the format fixes. It is not for secrets.
type mulberry32 uint32

func (m *mulberry32) uniform() float64 {
	*m += 0x6d2b79f5
	z := uint32(*m)
	z = (z ^ z>>15) * (z | 1)
	z ^= z + (z^z>>7)*(z|61)
	return float64(z^z>>14) / (1 << 32)
}

// gamma draws from a Gamma distribution of whole shape, as a sum of exponentials.
func (m *mulberry32) gamma(shape int64) (sum float64) {
	// Logarithms are the cost, so take one of a product that cannot underflow.
	for ; shape > 0; shape -= 16 {
		product := 1.0
		for range min(shape, 16) {
			if u := m.uniform(); u > 0 {
				product *= u
			} else {
				sum += 1074 * math.Ln2 // Motebit puts the least positive number for zero
			}
		}
		sum -= math.Log(product)
	}
	return sum
}
