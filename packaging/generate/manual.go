package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// manual gives one man page for a program and all its commands. With a page for
// each, `chit verify` and chit-verify would both claim chit-verify(1).
func manual(program string) (string, error) {
	name := filepath.Base(program)
	help, err := output(nil, program, "--help")
	if err != nil {
		return "", err
	}
	summary, _, _ := strings.Cut(help, "\n\n")
	page := new(strings.Builder)
	fmt.Fprintf(page, ".TH %s 1 \"\" chit\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH DESCRIPTION\n%s.SH COMMANDS\n",
		strings.ToUpper(name), escape(name), escape(summary), roff(help))
	if err := describeCommands(page, program, nil); err != nil {
		return "", err
	}
	page.WriteString(".SH SEE ALSO\nThe guides under docs/, in the release's archive or in /usr/share/doc/chit.\n")
	return page.String(), nil
}

// describeCommands adds a section for each command below path.
func describeCommands(page *strings.Builder, program string, path []string) error {
	// What may follow `help` is exactly the commands, each with its summary after a tab.
	offered, err := output(nil, program, slices.Concat([]string{"__complete", "help"}, path, []string{""})...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(offered) {
		word, _, isCommand := strings.Cut(line, "\t")
		if !isCommand || word == "help" || word == "completion" {
			continue
		}
		command := append(slices.Clone(path), word)
		help, err := output(nil, program, append([]string{"help"}, command...)...)
		if err != nil {
			return err
		}
		fmt.Fprintf(page, ".SS %s\n%s", escape(filepath.Base(program)+" "+strings.Join(command, " ")), roff(help))
		if err := describeCommands(page, program, command); err != nil {
			return err
		}
	}
	return nil
}

// roff sets one help text. Prose and flags are filled, and the rest keeps its lines.
func roff(help string) string {
	var b strings.Builder
	heading := ""
	for line := range strings.Lines(help) {
		line = strings.TrimRight(line, " \n")
		indented := strings.HasPrefix(line, " ")
		if !indented && strings.HasSuffix(line, ":") && (heading != "" || line == "Usage:") {
			heading = line
		}
		switch {
		case heading == "Global Flags:" || heading != "" && strings.HasPrefix(line, `Use "`):
			// The top of the page has the first, and the page is the second.
		case line == "":
			b.WriteString(".PP\n")
		case line == heading:
			b.WriteString(".I " + escape(line) + "\n")
		case heading == "Flags:" && strings.HasPrefix(strings.TrimSpace(line), "-"):
			flag, meaning, _ := strings.Cut(strings.TrimSpace(line), "  ")
			fmt.Fprintf(&b, ".TP\n.B %s\n%s\n", escape(flag), escape(strings.TrimSpace(meaning)))
		case indented && heading != "Flags:":
			fmt.Fprintf(&b, ".br\n%s\n.br\n", escape(line))
		default:
			b.WriteString(escape(strings.TrimSpace(line)) + "\n")
		}
	}
	return b.String()
}

// escape keeps text from being read as roff, and keeps commands fit to paste.
func escape(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}
