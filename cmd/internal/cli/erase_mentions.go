package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/payload"
	"github.com/chit/chit/internal/payload/store"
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
func sayMentions(cmd *cobra.Command, home homedir.Dir, name string, keys []age.Identity) {
	folders := []homedir.Dir{home}
	retired, _ := os.ReadDir(home.Path(homedir.RetiredDir))
	for _, folder := range retired {
		if folder.IsDir() {
			folders = append(folders, homedir.Dir(home.Path(homedir.RetiredDir, folder.Name())))
		}
	}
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
		case folder == home:
			ui.Say(cmd, "other payloads still hold the name; read them with `chit audit show --payloads --entry N`, "+
				"and erase them with `chit erase %s`", numbers)
		default:
			ui.Say(cmd, "payloads of a retired log still hold the name; read them with `chit audit show %s --payloads --entry N`, "+
				"and erase them with `chit erase --retired %s %s`", folder.Path(homedir.LogDir), filepath.Base(string(folder)), numbers)
		}
	}
}
