package shell

import (
	"slices"
	"strings"
)

// isHarmlessScript reports whether a script can only turn its input into output.
func isHarmlessScript(language, text string) bool {
	switch language {
	case "":
		return true // a pattern
	case "sed":
		return isHarmlessSed(text)
	case "awk":
		return isHarmlessAwk(text)
	case "jq":
		return !containsAny(strings.ReplaceAll(text, ".env", ""), "env", "ENV", "import", "include", "modulemeta", "get_search_list")
	}
	return false
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// isHarmlessAwk does not parse, since awks differ over where a string or a pattern ends. It
// refuses the words that reach outside wherever they stand, and any > or | after a print.
func isHarmlessAwk(text string) bool {
	if containsAny(text, "system", "getline", "ENVIRON", "ARGV", "ARGC", "SYMTAB", "extension", "@", "\\\n") {
		return false
	}
	_, printed, _ := strings.Cut(text, "print")
	return !strings.Contains(strings.ReplaceAll(printed, "||", ""), "|") && !strings.Contains(strings.ReplaceAll(printed, ">=", ""), ">")
}

// isHarmlessSed admits addresses and the commands that name no file, label or program.
func isHarmlessSed(text string) bool {
	for {
		text = strings.TrimLeft(text, " \t\n;{}!,$+~0123456789")
		if text == "" {
			return true
		}
		command, rest, ok := text[0], text[1:], false
		switch {
		case command == '/':
			rest, ok = skipDelimited(rest, '/', true)
			rest = strings.TrimPrefix(rest, "I")
		case (command == 's' || command == 'y') && rest != "" && strings.IndexByte("/|#,:@!%_~", rest[0]) >= 0:
			delimiter := rest[0]
			rest, ok = skipDelimited(rest[1:], delimiter, command == 's')
			if ok {
				rest, ok = skipDelimited(rest, delimiter, false)
			}
			rest = strings.TrimLeft(rest, "gpiImM0123456789")
		default:
			ok = strings.IndexByte("pPdDnNgGhHxqQlz=", command) >= 0
		}
		if !ok {
			return false
		}
		text = rest
	}
}

// skipDelimited goes past a pattern or a replacement. Seds differ over a delimiter inside brackets, so it refuses one.
func skipDelimited(text string, delimiter byte, isPattern bool) (rest string, ok bool) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			return "", false
		case c == '\\':
			i++
		case c == delimiter:
			return text[i+1:], true
		case c == '[' && isPattern:
			n := bracketLength(text[i:])
			if n == 0 || strings.IndexByte(text[i:i+n], delimiter) >= 0 || text[i+n-2] == '\\' {
				return "", false
			}
			i += n - 1
		}
	}
	return "", false
}

// bracketLength measures a bracket expression, or gives 0 for one that is unusual or unfinished.
func bracketLength(text string) int {
	i := 1
	for _, first := range []string{"^", "]"} {
		if strings.HasPrefix(text[i:], first) {
			i++
		}
	}
	for ; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == ']':
			return i + 1
		case strings.HasPrefix(rest, "[.") || strings.HasPrefix(rest, "[="):
			return 0
		case strings.HasPrefix(rest, "[:"):
			after := strings.TrimLeft(rest[2:], "abcdefghijklmnopqrstuvwxyz")
			if !strings.HasPrefix(after, ":]") {
				return 0
			}
			i += len(rest) - len(after) + 1
		}
	}
	return 0
}
