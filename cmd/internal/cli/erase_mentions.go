package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/cmd/internal/signer"
	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
	"github.com/chit/chit/internal/printable"
)

// A mentionSearch finds the payloads that hold a person's name though no rule said that they were about them.
// They are not erased unasked, since a name such as 7 is in many that are about others.
type mentionSearch struct {
	name     *regexp.Regexp
	keys     []age.Identity
	progress func(int)
}

// asWords matches a name as whole words in JSON text, in any letter case and spacing.
func asWords(name string) *regexp.Regexp {
	words := strings.Join(strings.Fields(regexp.QuoteMeta(strings.ToValidUTF8(name, ""))), `\s+`)
	return regexp.MustCompile(`(?i)(^|[^\pL\pN]|\\[nrt])` + words + `($|[^\pL\pN])`)
}

// in searches the payloads beside one log. What does not open holds nothing to read.
func (s *mentionSearch) in(ctx context.Context, folder homedir.Dir) (entries []int64, failure error) {
	buckets, failure := store.AllBuckets(folder)
	for _, bucket := range buckets {
		for frame, err := range bucket.Frames(folder) {
			err = errors.Join(err, ctx.Err())
			if err != nil {
				return nil, err
			}
			opened, _ := frame.Open(s.keys)
			s.progress(len(opened))
			for _, p := range slices.DeleteFunc(opened, s.passesOver) {
				entries = append(entries, p.Index)
			}
		}
	}
	slices.Sort(entries)
	return entries, failure
}

func (s *mentionSearch) passesOver(p *payload.Payload) bool {
	return !s.name.MatchString(p.Value) && !s.name.MatchString(p.Session)
}

// sayMentions tells the owner what an erasure by subject has left, in every log of the home.
func sayMentions(cmd *cobra.Command, dir homedir.Dir, name string, keys []age.Identity) {
	retired, _ := dir.Retired() // the erasure has named any that is out of reach
	folders := append([]homedir.Dir{dir}, retired...)
	progress := ui.NewProgress(cmd, "payloads searched for the name")
	search := &mentionSearch{asWords(name), keys, progress.Add}
	for _, folder := range folders {
		entries, err := search.in(cmd.Context(), folder)
		progress.Clear()
		numbers := strings.Trim(fmt.Sprint(entries), "[]")
		switch {
		case err != nil:
			ui.Say(cmd, "other payloads may hold the name, and could not be searched: %v", err)
		case entries == nil:
		case folder == dir:
			ui.Say(cmd, "other payloads still hold the name; read them with `chit audit show --payloads --entry N`, "+
				"and erase them with `chit erase %s`", numbers)
		default:
			ui.Say(cmd, "payloads of a retired log still hold the name; read them with `chit audit show %s --payloads --entry N`, "+
				"and erase them with `chit erase --retired %s %s`",
				printable.ShellWord(folder.Path(homedir.LogDir)), filepath.Base(string(folder)), numbers)
		}
	}
}

// searchForUnknown is sayMentions for a person whom no call is about, so that "nothing to erase" is not taken for "nothing is held".
func searchForUnknown(cmd *cobra.Command, h *home.Home, name string) error {
	known, _ := gate.SubjectPseudonyms(string(h.Dir), name) // the erasure tells of a failure
	if name == "" || len(known) > 0 {
		return nil // the erasure has failed for another cause
	}
	owner, err := h.Unlock(cmd.Context())
	if err != nil {
		return fmt.Errorf("the payloads were not searched for the name: %w", err)
	}
	sayMentions(cmd, h.Dir, name, owner.Vault.Identities())
	return nil
}

// sayKeptPayments names the signer's records of the transactions that were just erased. They
// are not erased with them, since a stuck payment could then be neither replaced nor proved.
func sayKeptPayments(cmd *cobra.Command, dir homedir.Dir, certificates [][]byte) {
	isErased := func(entryID string) bool {
		log, place, _ := strings.Cut(entryID, "#")
		number, _, _ := strings.Cut(place, ".") // a loss's mark may follow
		index, _ := strconv.ParseInt(number, 10, 64)
		return slices.ContainsFunc(certificates, func(certificate []byte) bool {
			gone, err := governance.ParseErasure(certificate)
			return err == nil && gone.Covers(index, gone.Sensitivity) && bytes.Contains(certificate, []byte(log+"#"))
		})
	}
	for _, path := range (signer.Store{Home: dir}).FilesOf(isErased) {
		ui.Say(cmd, "the signer's record of a payment still holds its transaction; once you have its proof, delete %s", path)
	}
}
