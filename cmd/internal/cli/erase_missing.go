package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chit/chit/audit"
	"github.com/chit/chit/cmd/internal/home"
	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
)

// checkNoneMissing fails if some of an erasure's payloads may be on a disk that is not mounted.
// It would else pass for done, and destroy the pseudonym by which a person's calls are found.
func checkNoneMissing(cmd *cobra.Command, h *home.Home, x *gate.Erasure, progress func(int)) error {
	source := audit.Folder(h.Dir.Path(homedir.LogDir))
	isNamed, err := namedBy(x, source)
	if err != nil {
		return err
	}
	stored := home.Stored{}
	visit := func(e *audit.Entry, s *governance.State) {
		if e.Call == nil || isNamed(e) {
			stored.Visit(e, s)
		}
	}
	if _, err := audit.Read(source, audit.ReadOptions{Visit: visit, Progress: progress}); err != nil {
		clear(stored) // a damaged log cannot tell, and must stop no erasure
	}
	if err := h.CheckStored(cmd.Context(), stored); err != nil {
		return fmt.Errorf("only what was found is erased: %w; if they are on a disk that is not mounted, or under one that is, "+
			"bring them back and erase again; if you know that they are gone, finish with --allow-missing", err)
	}
	return nil
}

// namedBy recognises the decisions of the calls that an erasure names.
func namedBy(x *gate.Erasure, source audit.Source) (isNamed func(*audit.Entry) bool, err error) {
	names, err := gate.LoadPseudonyms(x.Dir)
	if err != nil {
		return nil, err
	}
	var subjects []string
	if x.Subject != "" {
		subjects, err = gate.SubjectPseudonyms(x.Dir, x.Subject)
	}
	session, calls := names.Session(x.Session), callsOf(source, x.Entries)
	return func(e *audit.Entry) bool {
		isSubject := slices.ContainsFunc(subjects, func(p string) bool { return strings.Contains(e.Call.Subject, p) })
		return isSubject || calls[e.Call.ArgsHash] || session != "" && e.Call.Session == session
	}, err
}

// callsOf gives the hashes of some entries' calls. The erasure has already refused an entry that cannot be read.
func callsOf(source audit.Source, entries []int64) map[string]bool {
	if len(entries) == 0 {
		return nil
	}
	log, _ := audit.NewProver(source)
	if log == nil {
		return nil
	}
	calls := map[string]bool{}
	for _, index := range entries {
		line, _ := log.Line(index)
		if e, err := audit.ParseEntry(line, index); err == nil {
			calls[e.About().ArgsHash] = true
		}
	}
	return calls
}
