package home

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/internal/split"
)

// Mended is how a home stands after a repair or a restore.
type Mended struct {
	// Governance is in force.
	Governance *governance.Verified
	// Loss is what the owner has just signed, or nil if no entry was lost.
	Loss *governance.Handover
	// Advice is what the owner should know, and may need to do again.
	Advice []string
}

// Repair gets a damaged home running, with the owner's passphrase. It keeps the damaged files and every restriction that
// it can read. If entries are lost, the owner signs that. A home that [Home.Examine] finds sound is only sealed again.
func (h *Home) Repair(ctx context.Context) (*Mended, error) {
	if err := h.prepareRepair(ctx); err != nil {
		return nil, err
	}
	release, err := h.createAndLock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	vault, err := h.openVault()
	if err != nil {
		return nil, err
	}
	before, _, err := gate.Inspect(ctx, string(h.Dir), h.Now())
	if err != nil {
		return nil, err
	} else if before == nil {
		return nil, errors.New("no sealed policy is left, in the log or beside it; " +
			"use `chit restore`, or read policy.yaml and run `chit policy seal --new-log`")
	}
	k, err := h.keysInVault(vault, before)
	if err != nil {
		return nil, err
	}
	if err := h.keepDamagedFiles(k); err != nil {
		return nil, err
	}
	k.repair = true
	if err := h.commit(ctx, k); err != nil {
		return nil, err
	}
	if err := h.mendPayloads(ctx, vault); err != nil {
		return nil, err
	}
	return h.mended(ctx, before)
}

// prepareRepair mends what would keep the lock from being taken, or a secret from being read.
func (h *Home) prepareRepair(ctx context.Context) error {
	if err := h.Dir.CheckReachable(); err != nil {
		return err
	}
	if h.checkEmpty() == nil && !h.has(custody.VaultFile) {
		return h.CheckInitialized(ctx)
	}
	for _, path := range h.ExposedFiles() {
		info, err := os.Stat(path)
		if err == nil {
			err = os.Chmod(path, info.Mode().Perm()&0o700)
		}
		if err != nil {
			return err
		}
		h.notify("%s was open to other users, and is now closed; if they may have read a key, rotate it", path)
	}
	err := h.finishCommit(ctx)
	if errors.Is(err, homedir.ErrJournal) {
		h.notify("a change that was cut short cannot be finished; make it again if it is missing")
		return h.Dir.SetJournalAside()
	}
	return err
}

// keysInVault gives the two identities with their keys.
func (h *Home) keysInVault(vault *custody.Vault, gov *governance.Verified) (*keys, error) {
	k := &keys{vault: vault}
	k.owner = h.findInVault(RoleOwner, vault, &Principal{File: gov.Owner, Text: []byte(gov.Documents.Owner)})
	if k.owner == nil {
		return nil, errors.New("the vault does not hold the key of the sealed policy's owner; see `chit identity restore --help`")
	}
	k.agent = h.findInVault(RoleAgent, vault, &Principal{File: gov.Agent, Text: []byte(gov.Documents.Agent)})
	if k.agent == nil {
		k.agent = &Principal{File: gov.Agent, Text: []byte(gov.Documents.Agent)}
		var err error
		k.agent.Key, err = h.findAgentKey(vault, k.agent)
		if err != nil {
			return nil, err
		}
	}
	k.useKeyring = custody.InKeyring(h.Dir, k.agent.File.Key())
	return k, nil
}

// findInVault gives the sealed identity with its key or, since a copy of a home can catch a rotation half way, the
// later one in the home's file. It is nil if the vault holds the key of neither.
func (h *Home) findInVault(role Role, vault *custody.Vault, sealed *Principal) *Principal {
	find := vault.Owner
	if role == RoleAgent {
		find = vault.Agent
	}
	candidates := []*Principal{sealed}
	if own, err := h.Identity(role); err == nil && own.HasHeld(sealed.File.Key()) {
		candidates = append(candidates, own)
	}
	for _, p := range candidates {
		if key, ok := find(p.File.Key()); ok {
			p.Key = key
			return p
		}
	}
	return nil
}

// keepDamagedFiles keeps, under other names, the files that sealing is about to replace.
func (h *Home) keepDamagedFiles(k *keys) error {
	var names []string
	for name, role := range map[string]Role{homedir.OwnerFile: RoleOwner, homedir.AgentFile: RoleAgent} {
		if own, err := h.Identity(role); err != nil || own.File.Digest() != k.of(role).File.Digest() {
			names = append(names, name)
		}
	}
	sealed, _ := split.ReadFile(h.Dir.Path(homedir.PolicyFile)) // what cannot be read does not parse
	if _, err := parseSigned(sealed); err != nil {
		names = append(names, homedir.PolicyFile)
	}
	for _, name := range names {
		if text, err := os.ReadFile(h.Dir.Path(name)); err == nil {
			if err := homedir.WriteFile(h.Dir.Path(name+damagedSuffix), text); err != nil {
				return err
			}
		}
	}
	path := h.Dir.Path(homedir.PseudonymFile)
	if _, err := gate.LoadPseudonyms(string(h.Dir)); err != nil && homedir.Exists(path) {
		return disk.Rename(path, path+damagedSuffix)
	}
	return nil
}

const damagedSuffix = ".damaged"

// mendPayloads makes damaged headers again, and clears away what an earlier change staged.
func (h *Home) mendPayloads(ctx context.Context, vault *custody.Vault) error {
	unlock, err := h.Dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	buckets, err := store.AllBuckets(h.Dir)
	if err != nil {
		return err
	}
	keepIn := homedir.Dir(h.Dir.Path(h.Dir.NewRetired(h.Now())))
	for _, b := range buckets {
		count, err := b.CountDamaged(h.Dir)
		if count > 0 {
			count, err = b.Mend(h.Dir, keepIn, vault.Identities(), h.entryAt)
		}
		if err != nil {
			return err
		}
		if count > 0 {
			h.notify("%d line(s) of payloads cannot be opened or are of no entry, and are kept in %s; delete it if you need none of them",
				count, b.Path(keepIn))
		}
	}
	return disk.RemoveAll(h.Dir.Path(homedir.StagingDir))
}

// entryAt gives the present for an entry that cannot be read, so that its payload is never due early.
func (h *Home) entryAt(index int64) store.Entry {
	unknown := store.Entry{At: h.Now().UnixMilli()}
	log, err := audit.NewProver(audit.Folder(h.Dir.Path(homedir.LogDir)))
	if err != nil {
		return unknown
	}
	line, _ := log.Line(index) // no line is no entry
	entry, err := audit.ParseEntry(line, index)
	if err != nil {
		return unknown
	}
	return store.Entry{At: entry.Time(), Hash: entry.PayloadHash(), Read: true}
}

// mended says how the home stands, given its governance before it was mended.
func (h *Home) mended(ctx context.Context, before *governance.Verified) (*Mended, error) {
	view, err := h.View(ctx)
	if err != nil {
		return nil, err
	}
	r := &Mended{Governance: view.State.Governance}
	r.Loss = r.Governance.NewHandover(before)
	if r.Loss != nil {
		r.Advice = h.AdviceAfter(r.Governance)
	}
	if r.Governance.Pseudonyms != before.Pseudonyms {
		r.Advice = append(r.Advice, "the key of the log's pseudonyms was lost, so no earlier session, sender, refusal or payment is recognised: "+
			"every session takes the highest tier that any had, and senders are refused until `chit policy seal`")
	}
	return r, nil
}

// AdviceAfter lists what the owner should know once gov has started a log, or signed a loss.
func (h *Home) AdviceAfter(gov *governance.Verified) []string {
	advice := []string{"every grant, approval and daemon token has ended; issue again those that you need"}
	if gov.Follows.Lost {
		advice = append(advice,
			"the gate is disarmed; read the policy, redo what follows, and then run `chit arm`",
			"later changes of policy or keys, session tiers, refusals and erasures may be lost; make them again",
			"spend windows, daily caps and rates count as full until they have passed; check what was paid before paying an invoice again",
			"the log now verifies as unproven, and says which entries are lost")
	}
	if gov.Follows.Log == gov.Log {
		return append(advice, "a witness or auditor who holds a checkpoint of lost entries will refuse this log; "+
			"if so, run `chit policy seal --new-log`, and give them the new log's key")
	}
	return append(advice, fmt.Sprintf("the log is now %s; any witness or fleet log needs its key", gov.Log))
}
