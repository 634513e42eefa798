package signer

import (
	"context"
	"fmt"
	"strings"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/evm"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
)

// addGrant puts what the owner signed in the evidence of an unattended payment. The state keeps no signed
// grant, so the log is read, once for each. Whoever checks the proof checks the grant's signature.
func (s *Signer) addGrant(e *evm.Evidence, id string) error {
	s.grantsMu.Lock()
	defer s.grantsMu.Unlock()
	if _, known := s.grants[id]; !known {
		var found evm.Evidence
		_, err := audit.Read(audit.Folder(s.Store.Home.Path(homedir.LogDir)), audit.ReadOptions{
			Visit: func(entry *audit.Entry, _ *governance.State) {
				if entry.Grant != nil && entry.Grant.ID == id {
					found.Grant = append(found.Grant[:0], entry.GrantDocument...)
					found.Terms = append(found.Terms[:0], entry.BoundDocument...)
				}
			},
		})
		if found.Grant == nil && err != nil {
			return fmt.Errorf("its grant cannot be read from the log: %w", err)
		}
		s.grants[id] = found
	}
	e.Grant, e.Terms = s.grants[id].Grant, s.grants[id].Terms
	return nil
}

// lacking names the conditions of unattended signing that a request misses. It is empty for one that did not try.
func (s *Signer) lacking(ctx context.Context, r *evm.Request) string {
	if r.Grant == "" && r.Trigger == nil {
		return ""
	}
	var missing []string
	if !s.OptIn {
		missing = append(missing, OptInVariable+"=1 for `chit signer serve`")
	}
	if now, err := s.Gate.Snapshot(ctx); err == nil && now.Governance.EVM != nil && !now.Governance.EVM.Unattended {
		missing = append(missing, "evm.unattended in the sealed policy")
	}
	if r.Grant == "" {
		missing = append(missing, "a grant (`chit tx prepare --grant`)")
	}
	if r.Trigger == nil {
		missing = append(missing, "a trigger (`chit tx send --attach`)")
	}
	return strings.Join(missing, "; ")
}
