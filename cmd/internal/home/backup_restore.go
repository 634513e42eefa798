package home

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

// restoringDir, within a home, holds a backup's files until they are checked and the loss is signed.
const restoringDir = "restoring"

// Restore makes an empty home from a backup, with the passphrase that the owner had then. The backup may be behind,
// so the owner signs a loss, as in a repair. No gate can start on the home before that, wherever a crash interrupts it.
func (h *Home) Restore(ctx context.Context, backup io.Reader, setup Setup) (*Mended, error) {
	if err := h.checkRestorable(ctx); err != nil {
		return nil, err
	}
	r := bufio.NewReader(backup)
	sealedVault, err := readBackupVault(r)
	if err != nil {
		return nil, fmt.Errorf("the backup is refused: %w", err)
	}
	release, err := h.createAndLock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := errors.Join(h.checkRestorable(ctx), disk.RemoveAll(h.Dir.Path(restoringDir))); err != nil {
		return nil, err
	}
	if old, err := os.ReadFile(h.Dir.Path(custody.VaultFile)); err == nil && string(old) != string(sealedVault) {
		if err := h.backUpVault(); err != nil {
			return nil, err
		}
	}
	k, before, err := h.stageBackup(ctx, sealedVault, r)
	var moves []homedir.Move
	if err == nil {
		moves, err = h.stagedMoves()
	}
	if err == nil {
		err = h.storeAgentKey(k.agent.Key, !setup.NoKeyring)
	}
	if err != nil {
		return nil, errors.Join(err, disk.RemoveAll(h.Dir.Path(restoringDir)), disk.RemoveAll(h.Dir.Path(custody.VaultFile)))
	}
	if err := h.Dir.Commit(nil, moves...); err != nil {
		return nil, err
	}
	if err := errors.Join(k.vault.Prune(), disk.RemoveAll(h.Dir.Path(restoringDir))); err != nil {
		return nil, err
	}
	return h.mended(ctx, before)
}

func (h *Home) checkRestorable(ctx context.Context) error {
	empty, err := h.IsEmpty(ctx)
	if err == nil && !empty {
		return fmt.Errorf("%s already holds a home, which a restore never overwrites; "+
			"mend it with `chit repair`, move it away, or name another with --home", h.Dir)
	}
	return err
}

// stageBackup unpacks and checks a backup, and has the owner sign the loss. It gives the governance that the backup had.
func (h *Home) stageBackup(ctx context.Context, sealedVault []byte, rest io.Reader) (*keys, *governance.Verified, error) {
	if err := homedir.WriteFile(h.Dir.Path(custody.VaultFile), sealedVault); err != nil {
		return nil, nil, err
	}
	passphrase, err := h.passphrase(Prompt{Name: "owner's passphrase"})
	if err != nil {
		return nil, nil, err
	}
	vault, err := custody.OpenVault(h.Dir, passphrase)
	if errors.Is(err, custody.ErrPassphrase) {
		return nil, nil, fmt.Errorf("%w; a backup opens with the one that the home had when it was made", custody.ErrPassphrase)
	} else if err != nil {
		return nil, nil, fmt.Errorf("the backup's vault is damaged: %w", err)
	}
	staged := &Home{Dir: homedir.Dir(h.Dir.Path(restoringDir)), options: h.options}
	if err := staged.unpack(vault, sealedVault, rest); err != nil {
		return nil, nil, fmt.Errorf("the backup is refused, as damaged or not this owner's: %w", err)
	}
	before, _, err := gate.Inspect(ctx, string(staged.Dir), h.Now())
	if err != nil {
		return nil, nil, err
	} else if before == nil {
		return nil, nil, errors.New("the backup is refused: it holds no sealed policy")
	}
	k, err := staged.keysInVault(vault, before)
	if err != nil {
		return nil, nil, fmt.Errorf("the backup is refused: %w", err)
	}
	vault.Use(k.owner.Key, k.agent.Key)
	change := h.change(k)
	change.Restored = true
	_, err = gate.Seal(ctx, string(staged.Dir), change)
	return k, before, err
}

// unpack writes a backup's files in the home. Anyone can encrypt to the owner, so an agent's key in the vault must have signed them.
func (h *Home) unpack(vault *custody.Vault, sealedVault []byte, rest io.Reader) error {
	digest := newBackupDigest(sealedVault)
	signature, err := unpackBackup(rest, vault.Identities(), digest, h.Dir)
	if err != nil {
		return err
	}
	agent, err := h.Identity(RoleAgent)
	if err != nil {
		return err
	}
	_, held := vault.Agent(agent.File.Key())
	if !held || !sig.Verify(sig.Key(agent.File.Key()), digest.message(), signature) {
		return errors.New("its files are not signed by the agent whose key is in its vault")
	}
	return nil
}

// stagedMoves gives the moves that bring a staged backup into the home.
func (h *Home) stagedMoves() (moves []homedir.Move, err error) {
	entries, err := os.ReadDir(h.Dir.Path(restoringDir))
	for _, entry := range entries {
		name := entry.Name()
		if name == "lock" {
			continue
		}
		if h.has(name) {
			return nil, fmt.Errorf("%s is in the way of the backup's own; move it away", h.Dir.Path(name))
		}
		moves = append(moves, homedir.Move{From: filepath.Join(restoringDir, name), To: name})
	}
	return moves, err
}
