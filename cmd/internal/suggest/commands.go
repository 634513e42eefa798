package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/canon"
)

// everydayCommands are builds and tests, and the programs that only make what is not there, which the gate holds to files.write.
const everydayCommands = `^((go|cargo|dotnet|mvn|gradle|swift) (test|build|check|vet|fmt|clippy)|` +
	`(npm|pnpm|yarn|bun) (test|run (test|build|lint|typecheck))|make (test|build|lint|check)|git (add|commit)|` +
	`(uv run |python3? -m )?pytest|node --test|tsc|mkdir|touch)( |$)`

// maxLine bounds how deep the parser can be led. No longer line is ever lowered.
const maxLine = 128 << 10

// addCommands lowers the everyday commands among some command lines. A rule covers any further words, so nothing else is drafted.
func (d *Draft) addCommands(argument string, band identity.Band, calls, refused []gate.Request) (why string) {
	everyday := regexp.MustCompile(everydayCommands)
	lineOf := func(r gate.Request) string { return canon.Value(r.Args).Doc().Text(argument) }
	others := 0
	for _, r := range calls {
		found := false
		for _, command := range commandsIn(lineOf(r)) {
			words := strings.TrimSpace(everyday.FindString(command))
			if words != "" && !slices.ContainsFunc(refused, func(r gate.Request) bool { return strings.Contains(lineOf(r), words) }) {
				d.Commands[words], found = band, true
			}
		}
		if !found {
			others++
		}
	}
	if others == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its command lines are not everyday builds or tests, or are like one that was refused; "+
		"see `chit audit show --decision ask --payloads`", others)
}

// commandsIn gives each command of a line as its words, of which one that is quoted or expanded is left blank.
func commandsIn(line string) (commands []string) {
	if len(line) > maxLine {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			var words []string
			for _, word := range call.Args {
				words = append(words, word.Lit())
			}
			commands = append(commands, strings.Join(words, " "))
		}
		return true
	})
	return commands
}
