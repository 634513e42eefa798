package main

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/chit/chit/cmd/internal/ui"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/cosign"
	"github.com/chit/chit/internal/printable"
)

// listed is the status of a gate that has nothing against it, and whose log was not seen.
const listed check.Status = "listed"

// A row is the outcome for the fleet log or for one gate.
type row struct {
	Type      string   `json:"type"`
	Origin    string   `json:"origin"`
	Label     string   `json:"label,omitzero"`
	Entries   int64    `json:"entries"`
	Root      string   `json:"root,omitzero"`
	Key       string   `json:"key,omitzero"`
	Index     *int64   `json:"index,omitzero"` // of a gate's latest checkpoint, in the fleet log
	Published int      `json:"published,omitzero"`
	Logs      []string `json:"logs,omitzero"`
	LogSize   int64    `json:"log_entries,omitzero"`
	Findings  findings `json:",embed"`
}

func (r row) name() string {
	if r.Label == "" {
		return printable.Safe(r.Origin)
	}
	return printable.Safe(r.Label + " (" + r.Origin + ")")
}

func (l *fleetLog) rows(key cosign.LogKey) []row {
	l.conclude()
	rows := []row{{Type: "fleet", Origin: key.Origin, Entries: l.head.N, Key: key.String(), Findings: l.findings}}
	if l.whole {
		rows[0].Root = l.head.Hash.String()
	}
	for _, origin := range slices.Sorted(maps.Keys(l.gates)) {
		h := l.gates[origin]
		if h.fall != "" && h.logs == nil {
			h.unproven("rolled_back", "%s: it was restored from an older copy, unless that checkpoint only came late; "+
				"name the gate's log to settle which", h.fall)
		}
		h.conclude()
		if h.Status == check.Verified && h.logs == nil {
			h.Status = listed
		}
		r := row{
			Type: "gate", Origin: origin, Label: h.label, Published: len(h.claims), Logs: h.logs, LogSize: h.logSize, Findings: h.findings,
		}
		if len(h.claims) > 0 {
			latest := h.claims[len(h.claims)-1]
			r.Entries = latest.N
			r.Root = latest.Hash.String()
			r.Key = h.keys[latest.key].String()
			r.Index = &latest.index
		}
		rows = append(rows, r)
	}
	return rows
}

func (l *fleetLog) report(to io.Writer, key cosign.LogKey, asJSON bool) error {
	w, rows := bufio.NewWriter(to), l.rows(key)
	if asJSON {
		for _, r := range rows {
			if err := printable.JSON(w, r); err != nil {
				return err
			}
		}
	} else {
		printRows(w, rows)
	}
	has := func(status check.Status) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return r.Findings.Status == status })
	}
	switch err := w.Flush(); {
	case err != nil:
		return err
	case has(check.Invalid):
		return ui.ExitRefused
	case has(check.Unproven):
		return ui.ExitUnproven
	}
	return nil
}

// printRows leaves errors in w, to be found when it is flushed.
func printRows(w *bufio.Writer, rows []row) {
	fleet, gates := rows[0], rows[1:]
	verdict := "is invalid"
	if fleet.Findings.Status == check.Verified {
		verdict = "matches its signed root"
	}
	fmt.Fprintf(w, "fleet log %s %s; entries: %d, gates: %d\n", printable.Safe(fleet.Origin), verdict, fleet.Entries, len(gates))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(gates) > 0 {
		fmt.Fprintln(table, "\nGATE\tENTRIES\tROOT\tPUBLISHED\tSTATUS")
	}
	for _, r := range gates {
		status := string(r.Findings.Status)
		switch r.Findings.Status {
		case listed:
			status += ", log not checked"
		case check.Verified:
			status += fmt.Sprintf(", for %d of the log's %d entries", r.Entries, r.LogSize)
		}
		fmt.Fprintf(table, "%s\t%d\t%.12s\t%d\t%s\n", r.name(), r.Entries, r.Root, r.Published, status)
	}
	_ = table.Flush()
	for _, r := range rows {
		for _, p := range slices.Concat(r.Findings.Errors, r.Findings.Unproven) {
			fmt.Fprintf(w, "\n%s: %s\n", r.name(), printable.Safe(p.String()))
		}
	}
}
