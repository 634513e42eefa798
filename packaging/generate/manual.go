package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chit/chit/packaging/internal/tool"
)

// A page is one man page for a program and all its commands. With a page for
// each, `chit verify` and chit-verify would both claim chit-verify(1).
type page struct {
	program     string
	commands    strings.Builder
	globalFlags string // every command's help repeats them, and the page gives them once
}

func manual(program string) (string, error) {
	help, err := tool.Output(nil, program, "--help")
	if err != nil {
		return "", err
	}
	p := page{program: program}
	if err := p.addCommands(nil); err != nil {
		return "", err
	}
	name := filepath.Base(program)
	summary := help[:strings.IndexAny(help, ".\n")]
	text := fmt.Sprintf(".TH %s 1 \"\" chit\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n.SH DESCRIPTION\n%s",
		strings.ToUpper(name), escape(name), escape(strings.TrimPrefix(summary, name+" ")), roff(help))
	if p.globalFlags != "" {
		text += ".SH GLOBAL FLAGS\n" + roff(p.globalFlags)
	}
	return text + ".SH COMMANDS\n" + p.commands.String() +
		".SH SEE ALSO\nThe guides under docs/, in the release's archive or in /usr/share/doc/chit.\n", nil
}

// addCommands adds a section for each command below path.
func (p *page) addCommands(path []string) error {
	// What may follow `help` is exactly the commands, each with its summary after a tab.
	offered, err := tool.Output(nil, p.program, slices.Concat([]string{"__complete", "help"}, path, []string{""})...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(offered) {
		word, _, isCommand := strings.Cut(line, "\t")
		if !isCommand || word == "help" || word == "completion" {
			continue
		}
		command := append(slices.Clone(path), word)
		help, err := tool.Output(nil, p.program, append([]string{"help"}, command...)...)
		if err != nil {
			return err
		}
		help, _, _ = strings.Cut(help, "\nUse \"") // which points to the help that follows
		help, global, _ := strings.Cut(help, "\nGlobal Flags:\n")
		p.globalFlags = cmp.Or(p.globalFlags, global)
		fmt.Fprintf(&p.commands, ".SS %s\n%s", escape(filepath.Base(p.program)+" "+strings.Join(command, " ")), roff(help))
		if err := p.addCommands(command); err != nil {
			return err
		}
	}
	return nil
}

// roff sets one help text. Prose and flags are filled, and indented lines stay lines.
func roff(help string) string {
	var b strings.Builder
	isFlag := regexp.MustCompile(`^(?:  (-\w, --.+?)|      (--.+?))  +(.*)`)
	for line := range strings.Lines(help) {
		line = strings.TrimRight(line, " \n")
		switch flag := isFlag.FindStringSubmatch(line); {
		case line == "":
			b.WriteString(".PP\n")
		case flag != nil:
			fmt.Fprintf(&b, ".TP\n.B %s\n%s\n", escape(flag[1]+flag[2]), escape(flag[3]))
		case line[0] == ' ':
			b.WriteString(escape(line) + "\n.br\n")
		default:
			b.WriteString(escape(line) + "\n")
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
