//go:build js && wasm

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/audit"
	"github.com/chit/chit/audit/bundle"
	"github.com/chit/chit/audit/report"
	"github.com/chit/chit/cmd/internal/totals"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/printable"
)

const (
	maxText    = 400 // characters of one text
	maxListed  = 200 // artifacts with one word; the rest are only counted
	maxReports = 8   // a report may take 4.5 MB
)

// A view is the page's answer. No text in it can reorder the page.
type view struct {
	Word    string `json:"word"`
	Counts  Counts `json:"counts"`
	Skipped int    `json:"skipped"`
	Pinned  bool   `json:"pinned"`
	Cards   []card `json:"cards"`

	reports int
}

// A card is what the page says of one artifact.
type card struct {
	Word      string   `json:"word"`
	Type      string   `json:"type"`
	Place     string   `json:"place"`
	Facts     []line   `json:"facts"`
	Errors    []line   `json:"errors"`
	Unproven  []line   `json:"unproven"`
	Unchecked []string `json:"unchecked"`
	Report    string   `json:"report"`
}

type line struct {
	Label string `json:"label"` // of a problem, its code
	Text  string `json:"text"`
	Hint  string `json:"hint"`
}

// examine verifies every artifact, and replays each log and bundle.
func examine(r *request) (*view, error) {
	v, err := chit.NewVerifier(r.options)
	if err != nil {
		return nil, err
	}
	o := &r.options
	out := &view{Pinned: o.Signer != "" || o.Keys != nil || o.Identities != nil}
	// A replay verifies too, so a bundle with no neighbours is read only once.
	if len(r.paths) == 1 && r.files[r.paths[0]] != nil && r.logAt(r.paths[0]) != nil {
		err = out.addReplay(r, v, r.paths[0], nil)
	} else {
		err = out.addAll(r, v)
	}
	out.Word = out.Counts.worst()
	return out, err
}

func (out *view) addAll(r *request, v *chit.Verifier) error {
	var logs []chit.Result
	for result := range v.FS(r.files, r.paths...) {
		switch {
		case result.Type != string(check.TypeLog) && result.Type != string(check.TypeBundle):
			out.add(&result, "")
		case r.logAt(result.Source) == nil: // as in an archive
			result.Unchecked = append(result.Unchecked, "its decisions; unpack it and check it alone to replay them")
			out.add(&result, "")
		default:
			logs = append(logs, result)
		}
	}
	out.Skipped = v.Skipped()
	for _, log := range logs {
		if err := out.addReplay(r, v, log.Source, &log); err != nil {
			return err
		}
	}
	return nil
}

// logAt gives the files of a folder, or of the log in a bundle, and otherwise nil.
func (r *request) logAt(path string) fs.FS {
	if file := r.files[path]; file != nil {
		source, _ := bundle.Open(bytes.NewReader(file.Data), int64(len(file.Data)))
		return source.Log
	}
	if _, err := fs.Stat(r.files, path); err != nil {
		return nil
	}
	folder, _ := fs.Sub(r.files, path)
	return folder
}

// addReplay adds a log's replay and its report. Verified, if not nil, is the log's result among its neighbours.
func (out *view) addReplay(r *request, v *chit.Verifier, path string, verified *chit.Result) error {
	var counted *audit.Totals
	page := report.New(r.logAt(path), func(o audit.ReplayOptions) (chit.Result, *audit.Totals) {
		result, t := v.ReplayFS(r.files, path, o)
		counted = cmp.Or(counted, t)
		return result, t
	})
	result := page.Result
	ranks := []chit.Status{chit.Invalid, chit.Unproven, chit.Verified}
	if verified != nil && slices.Index(ranks, verified.Status) < slices.Index(ranks, result.Status) {
		out.add(verified, "") // a replay sees no neighbours, and must not better what they showed
		return nil
	}
	var html strings.Builder
	if result.Judged() && out.reports < maxReports {
		out.reports++
		page.Checked, page.Program = cmp.Or(r.options.At, time.Now()), "verify.html "+version
		page.Trusted, page.OwnerKnown = trusted(&r.options), out.Pinned
		if err := page.WriteHTML(&html); err != nil {
			return err
		}
	}
	if counted != nil && result.Valid {
		totals.Add(&result, counted, false)
	}
	out.add(&result, html.String())
	return nil
}

// trusted lists the page's pins for a reader of the report.
func trusted(o *chit.Options) (given []string) {
	if o.Signer != "" {
		given = append(given, "signer "+o.Signer)
	}
	for _, key := range o.Keys {
		given = append(given, "key "+key)
	}
	if o.Identities != nil {
		given = append(given, fmt.Sprintf("identity files (%d)", len(o.Identities)))
	}
	if o.Checkpoint != nil {
		given = append(given, "an earlier checkpoint")
	}
	if o.Head != "" {
		given = append(given, "head "+o.Head)
	}
	return given
}

// add counts a result and makes its card. What an invalid artifact claims is not repeated.
func (out *view) add(r *chit.Result, html string) {
	word, count := out.Counts.add(r)
	if count > maxListed && html == "" {
		return
	}
	c := card{Word: word, Type: r.Type, Place: clip(r.Source), Errors: lines(r.Errors), Unproven: lines(r.Unproven), Report: html}
	if r.Line > 1 {
		c.Place += fmt.Sprintf(", line %d", r.Line)
	}
	if r.Element > 0 {
		c.Place += fmt.Sprintf(", element %d", r.Element)
	}
	if r.Valid {
		for _, fact := range r.Facts {
			c.Facts = append(c.Facts, line{Label: clip(fact.Label), Text: clip(fact.Text)})
		}
		for _, text := range r.Unchecked {
			c.Unchecked = append(c.Unchecked, clip(text))
		}
	}
	out.Cards = append(out.Cards, c)
}

func lines(problems []chit.Problem) (list []line) {
	for _, p := range problems {
		list = append(list, line{Label: p.Code, Text: clip(p.String()), Hint: clip(p.Hint)})
	}
	return list
}

func clip(text string) string { return printable.Clip(text, maxText) }
