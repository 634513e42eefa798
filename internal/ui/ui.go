// Package ui is the voice of chit's commands: data on stdout, the rest on
// stderr after the program's name, and nobody's text able to drive a terminal.
package ui

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chit/chit/governance/redact"
)

// An Exit ends the program with a status and no message, when the output has said it all.
type Exit int

// The exit statuses that all commands share.
const (
	ExitRefused  Exit = 1 // invalid, or denied
	ExitUsage    Exit = 2 // bad usage, or no answer could be reached
	ExitUnproven Exit = 3 // unproven, or waiting for approval
)

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Main runs a program's root command and gives its exit status.
func Main(root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = thisBuild().String()
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	err := root.Execute()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	for line := range strings.Lines(redact.Text(err.Error(), redact.Messages)) {
		if line = strings.TrimSpace(line); line != "" {
			Say(root, "%s", line)
		}
	}
	return int(ExitUsage)
}

// Group makes a command that only holds others, and refuses a word that names none.
func Group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: use, Short: short, Example: example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

// Say writes one line for the person to stderr.
func Say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), Safe(fmt.Sprintf(format, args...)))
}

// JSON writes v as one line.
func JSON(w io.Writer, v any) error {
	line, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return err
	}
	return JSONLine(w, line)
}

// JSONLine writes compact JSON as one line, with escapes for what Safe would
// escape. The value stays the same.
func JSONLine(w io.Writer, line []byte) error {
	if !isPlain(line) {
		text := string(line)
		line = nil
		for _, r := range text {
			if isShown(r) {
				line = utf8.AppendRune(line, r)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				line = fmt.Appendf(line, `\u%04x`, unit)
			}
		}
	}
	_, err := w.Write(append(line, '\n'))
	return err
}

// isPlain reports whether compact JSON is all printable ASCII, as nearly every line is.
func isPlain(line []byte) bool {
	var seen uint64
	rest := line
	for ; len(rest) >= 8; rest = rest[8:] {
		seen |= binary.LittleEndian.Uint64(rest)
	}
	for _, c := range rest {
		seen |= uint64(c)
	}
	return seen&0x8080808080808080 == 0 && bytes.IndexByte(line, 0x7f) < 0
}

// The joiner is not graphic, but is part of many emoji.
func isShown(r rune) bool { return unicode.IsGraphic(r) || r == '\u200d' }

// Safe escapes whatever could move the cursor, start a line or reorder text.
func Safe(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if isShown(r) && (r != utf8.RuneError || n > 1) {
			b.WriteString(text[:n])
		} else {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:n]), `"`))
		}
		text = text[n:]
	}
	return b.String()
}

// Clip is Safe, cut to at most limit characters of the original.
func Clip(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return Safe(text[:i]) + "…"
		}
	}
	return Safe(text)
}

// IsTerminal reports whether a command's input or output is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
