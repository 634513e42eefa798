//go:build js && wasm

// Command wasm is the verifier as WebAssembly, for verify.html and the npm package.
// packaging/web builds it, and its engine.js is the other side of these calls.
package main

import (
	"bytes"
	"fmt"
	"syscall/js"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chit/chit"
)

// version is set by the linker.
var version string

func main() {
	js.Global().Set("chit", map[string]any{"verify": export(verify), "examine": export(examine)})
	select {}
}

// export makes a function of files, options, a callback for progress, and one for the answer, which is JSON.
func export[T any](work func(*request) (T, error)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		files, options, progress, done := args[0], args[1], args[2], args[3]
		// A callback must not block, and the verifier waits for its goroutines.
		go func() {
			answer, err := respond(work, files, options, progress)
			if err != nil {
				done.Invoke(err.Error())
				return
			}
			done.Invoke(nil, string(answer))
		}()
		return nil
	})
}

func respond[T any](work func(*request) (T, error), files, options, progress js.Value) ([]byte, error) {
	r, err := newRequest(files, options)
	if err != nil {
		return nil, err
	}
	r.options.Progress = func(n int) { progress.Invoke(n) }
	answer, err := work(r)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
}

// unjudged is the word for an input that could not be read or recognised.
const unjudged = "unjudged"

// Counts are the numbers of results by their word.
type Counts struct {
	Verified int `json:"verified"`
	Unproven int `json:"unproven"`
	Invalid  int `json:"invalid"`
	Unjudged int `json:"unjudged"`
}

// add gives the result's word, and how many there now are with it.
func (c *Counts) add(r *chit.Result) (word string, n int) {
	word, count := string(r.Status), &c.Invalid
	switch {
	case !r.Judged():
		word, count = unjudged, &c.Unjudged
	case r.Status == chit.Verified:
		count = &c.Verified
	case r.Status == chit.Unproven:
		count = &c.Unproven
	}
	*count++
	return word, *count
}

// worst ranks the words as the command line's exit status does.
func (c *Counts) worst() string {
	switch {
	case c.Invalid > 0:
		return string(chit.Invalid)
	case c.Unjudged > 0:
		return unjudged
	case c.Unproven > 0:
		return string(chit.Unproven)
	case c.Verified > 0:
		return string(chit.Verified)
	}
	return unjudged
}

// An outcome is the npm package's answer.
type outcome struct {
	Status  string           `json:"status"`
	Counts  Counts           `json:"counts"`
	Skipped int              `json:"skipped"`
	Results []jsontext.Value `json:"results"`
}

// verify gives the lines that `chit verify --json` prints.
func verify(r *request) (*outcome, error) {
	v, err := chit.NewVerifier(r.options)
	if err != nil {
		return nil, err
	}
	out := new(outcome)
	for result := range v.FS(r.files, r.paths...) {
		var line bytes.Buffer
		if err := result.WriteJSON(&line); err != nil {
			return nil, fmt.Errorf("%s: %w", result.Source, err)
		}
		out.Counts.add(&result)
		out.Results = append(out.Results, line.Bytes())
	}
	out.Status, out.Skipped = out.Counts.worst(), v.Skipped()
	return out, nil
}
