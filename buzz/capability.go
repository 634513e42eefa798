package buzz

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/chit/chit/evm"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/oracle"
)

const (
	// maxLife is the most time that a grant or capability may have left to run.
	maxLife = 24 * time.Hour

	never     = math.MaxInt64
	renewHint = "ask the owner for a new one"
)

// A Request is a capability that awaits its owner's signature.
type Request struct {
	Agent      evm.Address
	Conditions string // as signed

	chains             []uint64
	actions            []string
	notBefore, expires int64 // Unix seconds, both outside its life
}

// parseRequest reads the conditions under which an agent may act. Oracle obeys
// only the last of two time limits; here all apply.
func parseRequest(agent evm.Address, conditions string) (*Request, error) {
	clauses, err := parseClauses(conditions)
	if err != nil {
		return nil, err
	}
	r := &Request{Agent: agent, Conditions: conditions, notBefore: -1, expires: never}
	for _, c := range clauses {
		n, err := c.number()
		switch c.name {
		case "action=":
			r.actions, err = append(r.actions, c.value), nil
		case "chain=":
			r.chains = append(r.chains, uint64(n))
		case "expires<":
			r.expires = min(r.expires, n)
		case "notbefore>":
			r.notBefore = max(r.notBefore, n)
		default:
			err = fmt.Errorf("the condition %.40q is none of chain=, action=, expires< and notbefore>", c)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// NewRequest writes conditions. No chains or no actions means any, and a zero notBefore means at once.
func NewRequest(agent evm.Address, chains []uint64, actions []string, notBefore, expires time.Time) (*Request, error) {
	var clauses []string
	for _, chain := range chains {
		clauses = append(clauses, fmt.Sprintf("chain=%d", chain))
	}
	for _, action := range actions {
		if strings.Contains(action, "&") {
			return nil, fmt.Errorf("the action %.40q holds an &, which would start another condition", action)
		}
		clauses = append(clauses, "action="+action)
	}
	clauses = append(clauses, fmt.Sprintf("expires<%d", expires.Unix()))
	if !notBefore.IsZero() {
		// The clause shuts out its own second.
		clauses = append(clauses, fmt.Sprintf("notbefore>%d", notBefore.Unix()-1))
	}
	return parseRequest(agent, strings.Join(clauses, "&"))
}

// ParseMessage undoes [Request.Message].
func ParseMessage(message string) (*Request, error) {
	rest, prefixed := strings.CutPrefix(message, oracle.CapabilityPrefix)
	agentText, conditions, cut := strings.Cut(rest, ":")
	agent, ok := oracle.HexAddress(agentText)
	if !prefixed || !cut || !ok || agentText != oracle.Lower(agent) {
		return nil, errors.New("the message does not start with " + oracle.CapabilityPrefix +
			", the agent's address in lower case and a colon")
	}
	return parseRequest(evm.Address(agent), conditions)
}

// Message is the text that the owner's wallet must sign.
func (r *Request) Message() string {
	return oracle.CapabilityPrefix + oracle.Lower(r.Agent) + ":" + r.Conditions
}

// Bounded is nil if the capability ends after now, and within 24 hours of now or of its start.
func (r *Request) Bounded(now time.Time) error {
	switch start := max(now.Unix(), r.notBefore+1); {
	case r.expires == never:
		return errors.New("it never expires, and a capability cannot be revoked")
	case r.expires <= start:
		return errors.New("it expires before it could be used")
	case r.expires-start > int64(maxLife.Seconds()):
		return fmt.Errorf("it runs for more than 24 hours, until %s, and a capability cannot be revoked", seconds(r.expires))
	}
	return nil
}

// Assemble makes the capability, once the owner's signature is found to fit.
func (r *Request) Assemble(owner evm.Address, signature string) ([]string, error) {
	if code, err := r.signed(owner, signature); code != "" {
		return nil, err
	}
	return []string{"auth", owner.String(), r.Conditions, strings.ToLower(signature)}, nil
}

func (r *Request) signed(owner evm.Address, signature string) (code string, err error) {
	if owner == r.Agent {
		return "self_attestation", errors.New("the owner is the agent, and an agent cannot authorise itself")
	}
	signer, err := oracle.Recover(r.Message(), signature)
	if err != nil {
		return "bad_signature", err
	}
	if evm.Address(signer) != owner {
		return "signature_owner_mismatch", fmt.Errorf("%s did not sign these conditions for the agent %s", owner, r.Agent)
	}
	return "", nil
}

// checkCapability checks Oracle's auth array for the agent that the caller names.
func checkCapability(c *check.Run, doc canon.Doc) {
	a, err := parseAuth(doc.Value())
	if err != nil {
		c.Fail("malformed_tag", check.TamperedHint, "%v", err)
		return
	}
	owner, err := oracle.ParseAddress(a.owner)
	if err != nil {
		c.Fail("bad_owner_address", check.TamperedHint, "its owner's address is %v", err)
		return
	}
	agent, err := oracle.ParseAddress(strings.TrimSpace(c.Trust.Agent))
	if err != nil {
		failForAgent(c, "address", err)
		return
	}
	r, err := parseRequest(evm.Address(agent), a.conditions)
	if err != nil {
		c.Fail("bad_conditions", renewHint, "%v", err)
		return
	}
	if code, err := r.signed(evm.Address(owner), a.signature); err != nil {
		c.Fail(code, "check --agent; if it is right, do not rely on this", "%v", err)
		return
	}
	r.checkTimes(c)
	checkScope(c, r.chains, r.actions)
	requireOwner(c, owner.String())
	c.BindForeign(owner.String())
	r.explain(c, evm.Address(owner))
}

// failForAgent fails an auth array, which does not hold the agent that its signature covers.
func failForAgent(c *check.Run, what string, err error) {
	hint := "pass the agent's " + what + " with --agent"
	if c.Trust.Agent == "" {
		c.Fail("no_agent", hint, "it does not name its agent, and its signature cannot be checked without one")
	} else {
		c.Fail("bad_agent_address", hint, "the agent's %s is %v", what, err)
	}
}

func (r *Request) checkTimes(c *check.Run) {
	switch now := time.UnixMilli(c.Trust.Now); {
	case now.Unix() >= r.expires:
		c.Fail("expired", expiredHint, "it expired at %s", seconds(r.expires))
	case now.Unix() <= r.notBefore:
		c.Fail("not_yet_valid", "wait, or pass the time that matters with --at", "it comes into force at %s", seconds(r.notBefore+1))
	default:
		if err := r.Bounded(now); err != nil {
			c.NotProved("unbounded", "ask the owner for one that expires within 24 hours",
				"%v, so the owner may no longer stand by it", err)
		}
	}
}

func (r *Request) explain(c *check.Run, owner evm.Address) {
	c.CapabilityID = digest(r.Message())
	c.Detail("id", c.CapabilityID)
	c.Detail("owner", owner.String())
	c.Detail("agent", r.Agent.String())
	c.Detail("conditions", r.Conditions)
	c.Fact("owner", "%s", owner)
	c.Fact("agent", "%s", r.Agent)
	c.Fact("chains", "%s", anyOf(r.chains))
	c.Fact("actions", "%s", anyOf(r.actions))
	if r.expires != never {
		c.Fact("expires", "%s", seconds(r.expires))
	}
	c.NotChecked("that whoever shows it is the agent, or that it was meant for you: it has no nonce or audience, and cannot be revoked")
}

const expiredHint = "ask the owner for a new one, or pass the time that matters with --at"

func seconds(unix int64) string { return check.Time(unix * 1000) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func anyOf[T any](list []T) string {
	if len(list) == 0 {
		return "any"
	}
	texts := make([]string, len(list))
	for i, value := range list {
		texts[i] = fmt.Sprint(value)
	}
	return strings.Join(texts, ", ")
}
