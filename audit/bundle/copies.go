package bundle

import (
	"fmt"
	"io"
	"slices"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/passkey"
)

const (
	receiptsFile     = "receipts.jsonl"
	approvalsFile    = "approvals.jsonl"
	certificatesFile = "certificates.jsonl"
)

// copies are the documents of a log that verify by themselves, as the files of
// a bundle. Export writes them, and a verifier hashes them to compare.
type copies struct {
	create func(name string) io.Writer // which must keep its own errors
	files  map[string]io.Writer
	count  map[string]int // of the documents of each file's sort, in it or not

	owner    string
	agentIDs []string
	agents   []string // the latest identity file of each
}

func newCopies(create func(name string) io.Writer) *copies {
	return &copies{create: create, files: map[string]io.Writer{}, count: map[string]int{}}
}

func (c *copies) add(r *audit.Entry, s *governance.State) {
	switch r.Type {
	case governance.EventOutcome:
		c.line(receiptsFile, r.Document)
	case governance.EventApproval:
		// A passkey's approval means nothing without the sealed policy, so it stays in the log alone.
		if passkey.IsApproval(canon.Value(r.Document).Doc()) {
			c.count[approvalsFile]++
		} else {
			c.line(approvalsFile, r.Document)
		}
	case governance.EventErasure:
		c.line(certificatesFile, r.Document)
	case governance.EventGovernance:
		c.owner = r.Governance.Owner
		if i := slices.Index(c.agentIDs, s.Governance.AgentID); i >= 0 {
			c.agents[i] = r.Governance.Agent
		} else {
			c.agentIDs = append(c.agentIDs, s.Governance.AgentID)
			c.agents = append(c.agents, r.Governance.Agent)
		}
	}
}

func (c *copies) line(name string, document []byte) {
	c.count[name]++
	if c.files[name] == nil {
		c.files[name] = c.create(name)
	}
	_, _ = c.files[name].Write(document)
	_, _ = io.WriteString(c.files[name], "\n")
}

// finish adds the identity files, which tie rotated keys to their ids.
func (c *copies) finish() {
	_, _ = io.WriteString(c.create(ownerFile), c.owner)
	for i, text := range c.agents {
		name := agentFile
		if i < len(c.agents)-1 {
			name = fmt.Sprintf("former-agent-%d.md", i+1)
		}
		_, _ = io.WriteString(c.create(name), text)
	}
}

// The names of the identity files within a bundle.
const (
	ownerFile = "motebit.md"
	agentFile = "agent.md"
)
