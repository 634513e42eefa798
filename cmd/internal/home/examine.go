package home

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/logfile"
	"github.com/chit/chit/internal/payload/store"
)

// Damage is what is wrong with a home.
type Damage struct {
	// Faults is empty if the home is sound.
	Faults []string `json:"faults"`
	// Loss is what the owner would have to sign, or nil if no entry is lost.
	Loss *governance.Handover `json:"loss,omitzero"`
}

func (d *Damage) add(errs ...error) {
	for _, err := range errs {
		if err != nil {
			d.Faults = append(d.Faults, err.Error())
		}
	}
}

// Examine finds what [Home.Repair] would mend. It needs no passphrase, and does not hold up a gate that works.
// Progress, which may be nil, is told of the log's entries as they are replayed.
func (h *Home) Examine(ctx context.Context, progress func(entries int)) (*Damage, error) {
	if err := h.Dir.CheckReachable(); err != nil {
		return nil, err
	}
	damage := new(Damage)
	empty, err := h.IsEmpty(ctx)
	if empty {
		return nil, h.CheckInitialized(ctx)
	}
	if err == nil {
		err = h.finishCommit(ctx)
	}
	if errors.Is(err, homedir.ErrJournal) {
		damage.add(err)
		return damage, nil
	} else if err != nil {
		return nil, err
	}
	gov, gateErr := h.governanceInForce(ctx)
	_, logErr := audit.Read(audit.Folder(h.Dir.Path(homedir.LogDir)), audit.ReadOptions{Replay: true, Progress: progress})
	if gateErr != nil {
		damage.add(fmt.Errorf("the gate does not start: %w", gateErr))
	} else if logErr != nil {
		damage.add(fmt.Errorf("the log does not verify: %w", logErr))
	}
	if gateErr != nil || logErr != nil {
		_, damage.Loss, err = gate.Inspect(ctx, string(h.Dir), h.Now())
		if err != nil {
			return nil, err
		}
	}
	for _, path := range h.ExposedFiles() {
		damage.add(fmt.Errorf("%s is open to other users", path))
	}
	if _, err := custody.ReadSealed(h.Dir.Path(custody.VaultFile)); !errors.Is(err, custody.ErrExposed) {
		damage.add(err)
	}
	if gateErr == nil {
		_, err := custody.LoadAgent(h.Dir, gov.AgentKey)
		damage.add(err)
		damage.add(h.CheckFiles(ctx, gov)...)
	}
	damage.add(h.CheckPayloads()...)
	return damage, nil
}

// governanceInForce fails if the gate would not start. It lets go of the state, which may be large.
func (h *Home) governanceInForce(ctx context.Context) (*governance.Verified, error) {
	view, err := h.View(ctx)
	if err != nil {
		return nil, err
	}
	return view.State.Governance, nil
}

// ExposedFiles lists the home and those of its secrets that other users may read.
func (h *Home) ExposedFiles() (paths []string) {
	secrets, _ := fs.Glob(os.DirFS(string(h.Dir)), custody.KeysDir+"/*") // only a pattern can be wrong
	for _, name := range append([]string{".", custody.VaultFile, homedir.PseudonymFile}, secrets...) {
		if info, err := os.Stat(h.Dir.Path(name)); err == nil && custody.Exposed(info) {
			paths = append(paths, h.Dir.Path(name))
		}
	}
	return paths
}

// CheckFiles finds damage to the files that a gate starts without.
func (h *Home) CheckFiles(ctx context.Context, gov *governance.Verified) (faults []error) {
	if err := h.checkAgentCert(gov); err != nil {
		faults = append(faults, fmt.Errorf("%s is missing or damaged, so no proof can be made: %w", h.Dir.Path(logfile.AgentCertFile), err))
	}
	if _, err := custody.ReadSealed(h.Dir.Path(custody.KeysDir, custody.SpareFile)); err != nil && h.has(custody.VaultFile) {
		faults = append(faults, fmt.Errorf("the recovery seed would not bring back the agent's key: %w", err))
	}
	if unlock, err := h.Dir.Lock(ctx); err == nil {
		defer unlock()
		if h.has(homedir.StagingDir) {
			faults = append(faults, fmt.Errorf("%s is left from a change that was cut short", h.Dir.Path(homedir.StagingDir)))
		}
	}
	return faults
}

func (h *Home) checkAgentCert(gov *governance.Verified) error {
	text, err := os.ReadFile(h.Dir.Path(logfile.AgentCertFile))
	if err != nil {
		return err
	}
	doc, err := parseSigned(bytes.TrimPrefix(text, []byte(logfile.AgentCertHeader)))
	if err == nil && doc.Text("log") != gov.Log {
		return errors.New("it is for another log")
	}
	return err
}

// parseSigned reads one of the home's signed documents, whoever signed it.
func parseSigned(text []byte) (canon.Doc, error) {
	doc, err := canon.Parse(text)
	if err == nil {
		err = check.Standalone(func(c *check.Run) { c.Signed(doc, "public_key", "") })
	}
	return doc, err
}

// CheckPayloads names each file of payloads that has a damaged header, and each part of a retired log that is out of reach.
func (h *Home) CheckPayloads() (faults []error) {
	retired, unreached := h.Dir.Retired()
	for _, folder := range retired {
		_, err := store.AllBuckets(folder)
		unreached = errors.Join(unreached, err)
	}
	if unreached != nil {
		faults = append(faults, unreached)
	}
	buckets, err := store.AllBuckets(h.Dir)
	if err != nil {
		faults = append(faults, err)
	}
	for _, b := range buckets {
		count, err := b.CountDamaged(h.Dir)
		switch {
		case errors.Is(err, fs.ErrNotExist): // it was erased meanwhile
		case err != nil:
			faults = append(faults, err)
		case count > 0:
			faults = append(faults, fmt.Errorf("%s has %d damaged line(s)", b.Path(h.Dir), count))
		}
	}
	return faults
}
