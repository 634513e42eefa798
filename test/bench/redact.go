package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/vectors"
)

func init() {
	suite("redact", func(b *Bench) {
		size := max(b.N(4<<20), 256<<10)
		ordinary := fill(ordinaryText(), size)
		patterns := secretPatterns()
		base := b.Func(func() {
			text := ordinary
			for _, p := range patterns {
				text = p.ReplaceAllLiteralString(text, "[REDACTED]")
			}
		})
		scan := func(text string) Usage {
			best := Usage{Wall: time.Hour}
			for range b.runs {
				if u := b.Func(func() { redact.Text(text, redact.All) }); u.Wall < best.Wall {
					best = u
				}
			}
			return best
		}
		b.Report(Row{
			Name: fmt.Sprintf("redact %d KiB of prose and code", size>>10), Usage: scan(ordinary), Base: base, Against: "regexp", Faster: 10,
		})

		// Each of these starts a secret over and over without finishing it.
		var slowest Usage
		var growth float64
		for _, piece := range []string{
			"eyJ-", "eyJa.", "sk-", "a://b:", "a://a:1111111", "1 ", "1-", "token=", "token:'", "--token ", "<token>", "bearer ", "ghp_",
			"-----BEGIN PRIVATE" + " KEY-----", "abandon ", "password: a a", " ", ":", "\\", "AKIA", "authorization:a",
			"-----END PRIVATE" + " KEY-----", "password ", "a,password\n", "a@tcp(", "name:key_", "xoxb-", "\x1b[m", "curl -u ", "MAAAAAAAA+",
			"@", "a:a@/", "echo chpasswd ", "login(,'", `key="token">`, "password\n'q7Zt3Kx9' ", "auth u q7Zt3Kx9\n", "id:q7Zt3Kx9 pass\n",
			"echo 'a; (echo | passwd ", `printf %s\n 'a\n' |passwd `, "printf %s a |passwd ", "| yes a | passwd ",
			"the key for to for " + strings.Repeat("9f", 20) + " is ",
		} {
			small, large := scan(fill(piece, size/4)), scan(fill(piece, size))
			growth = max(growth, float64(large.CPU)/float64(small.CPU))
			if large.Wall > slowest.Wall {
				slowest = large
			}
		}
		b.Report(Row{
			Name: fmt.Sprintf("redact %d KiB of near misses, the slowest kind", size>>10), Usage: slowest,
			Figure: fmt.Sprintf("at most %.1f× the CPU time for 4× the input", growth), Goal: "under 8× (quadratic is 16×)", Missed: growth >= 8,
		})
	})
}

func fill(piece string, size int) string { return strings.Repeat(piece, size/len(piece)+1)[:size] }

// ordinaryText is this project's manual and some of its code.
func ordinaryText() string {
	var text []byte
	for _, pattern := range []string{"docs/*.md", "internal/check/*.go", "identity/*.go"} {
		for _, path := range got(filepath.Glob(vectors.Repo(pattern))) {
			text = append(text, got(os.ReadFile(path))...)
		}
	}
	return string(text)
}

// secretPatterns has one expression for each of Motebit's classes of secret.
func secretPatterns() (patterns []*regexp.Regexp) {
	for _, p := range []string{
		`(?i)\b(?:sk|pk|api|key|token|secret)[_-]?[a-z0-9]{20,}\b`,
		`\bAKIA[A-Z0-9]{16}\b`,
		`\bBearer\s+[\w.~+/-]+=*`,
		`\beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}\b`,
		`(?s)-----BEGIN (?:RSA )?PRIVATE KEY-----.*?-----END`,
		`\b\d{3}[ -]?\d{2}[ -]?\d{4}\b`,
		`(?i)\b(?:key|secret|token|password|credential)\s*[:=]\s*[0-9a-f]{32,}\b`,
		`\b[A-Za-z0-9+/]{40,}={0,2}`,
		`\b(?:[a-z]{3,8} ){11}[a-z]{3,8}\b`,
		`(?i)\b(?:postgres|mysql|mongodb|redis)://\S+`,
		`(?i)\bpassword\s*[:=]\s*\S+`,
		`\b(?:\d[ -]?){12,18}\d\b`,
	} {
		patterns = append(patterns, regexp.MustCompile(p))
	}
	return patterns
}
