package main

import (
	"fmt"
	"strings"
	"time"
)

const tableHead = `| Measurement | Wall | CPU | CPU each | Peak memory | Ratio | Target | Met |
|---|--:|--:|--:|--:|---|---|---|
`

// A Row is one line of the table. Only Name is required.
type Row struct {
	Name  string
	Usage Usage
	Count int // how many things were done, for the cost of each

	// Base is the baseline that Against names. Targets are ratios of wall time.
	Base    Usage
	Against string
	Faster  float64 // target: at least this many times the baseline's speed
	Within  float64 // target: at most this many times the baseline's time

	MaxMiB  int           // target: less peak memory than this
	MaxWall time.Duration // target: no more wall time than this

	// Figure and Goal state a result of any other sort, and Missed that it falls short.
	Figure, Goal string
	Missed       bool
}

// Report prints a row.
func (*Bench) Report(r Row) {
	var figures, goals []string
	target := func(met bool, format string, args ...any) {
		goals, r.Missed = append(goals, fmt.Sprintf(format, args...)), r.Missed || !met
	}
	if r.Base.Wall > 0 {
		wall, cpu, words := float64(r.Base.Wall)/float64(r.Usage.Wall), float64(r.Base.CPU)/float64(r.Usage.CPU), "as fast as"
		if r.Faster > 0 {
			target(wall >= r.Faster, "≥ %g×", r.Faster)
		}
		if r.Within > 0 {
			wall, cpu, words = 1/wall, 1/cpu, "the time of"
			target(wall <= r.Within, "≤ %g×", r.Within)
		}
		figure := fmt.Sprintf("%.2f× %s %s", wall, words, r.Against)
		if r.Base.CPU > 0 && r.Usage.CPU > 0 {
			figure += fmt.Sprintf(" (CPU %.2f×)", cpu)
		}
		figures = append(figures, figure)
	}
	if r.MaxMiB > 0 && r.Usage.Peak > 0 {
		target(r.Usage.Peak < int64(r.MaxMiB)<<20, "< %d MiB", r.MaxMiB)
	}
	if r.MaxWall > 0 {
		target(r.Usage.Wall <= r.MaxWall, "≤ %s", r.MaxWall)
	}
	if r.Figure != "" {
		figures = append(figures, r.Figure)
	}
	if r.Goal != "" {
		goals = append(goals, r.Goal)
	}
	var each, memory, met string
	if r.Count > 0 {
		each = brief(r.Usage.CPU / time.Duration(r.Count))
	}
	if r.Usage.Peak > 0 {
		memory = fmt.Sprintf("%.0f MiB", float64(r.Usage.Peak)/(1<<20))
	}
	if r.Missed {
		met = "**no**"
	} else if goals != nil {
		met = "yes"
	}
	cells := []string{
		r.Name, brief(r.Usage.Wall), brief(r.Usage.CPU), each, memory, strings.Join(figures, "; "), strings.Join(goals, ", "), met,
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

// brief spells a duration to three digits, and zero as nothing.
func brief(d time.Duration) string {
	if d == 0 {
		return ""
	}
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
