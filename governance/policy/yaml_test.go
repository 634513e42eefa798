package policy

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
)

const thresholdLines = "max_risk_auto: R1_DRAFT\nrequire_approval_above: R1_DRAFT\ndeny_above: R4_MONEY\n"

// Each text follows the three thresholds, so it starts on line 4.
var mistakes = map[string]string{
	"tools:\n\ta: {risk: R0_READ}": "not tabs",
	"tool: {}":                     `line 4: unknown key "tool"; did you mean tools?`,
	"Tools: {}":                    `line 4: unknown key "Tools"; did you mean tools?`,
	"tools:\n  a: {riks: R0}":      `line 5: unknown key "riks"; did you mean risk?`,
	"tools:\n  a: {risk: R2}":      "did you mean R2_WRITE?",
	"tools:\n  a: {risk: 2}":       "line 5",
	"tools:\n  a:":                 "line 5: risk is missing",
	"senders: {bob: gest}":         "did you mean guest?",
	"retention_days: {med: 1}":     "did you mean medical?",
	"tools:\n  a:\n    risk: R0_READ\n    paths: {arg: p, alow: [/]}":  `line 7: unknown key "alow"; did you mean allow?`,
	"tools:\n  a: {risk: R0_READ, paths: {arg: p}}":                    "allow is missing",
	"tools:\n  a: {risk: R0_READ, paths: }":                            "arg is missing",
	"tools:\n  a: {risk: R0_READ, paths: {arg: p, allow: [/a/*]}}":     "is not a path",
	"tools:\n  a: {risk: R0_READ, paths: {arg: p, allow: [~]}}":        "line 5",
	"tools:\n  a: {risk: R0_READ, hosts: {arg: u, allow: [http://a]}}": "is not a host",
	"tools:\n  a: {risk: R0_READ, hosts: {arg: u, allow: ['a,b']}}":    "is not a host",
	"tools:\n  a: {risk: R0_READ, deny: yes}":                          "neither true nor false",
	"tools:\n  a: {risk: R0_READ, sensitivity: medicl}":                "did you mean medical?",
	"tools:\n  a: {risk: R4_MONEY}\n  a: {risk: R0_READ}":              "line 6: \"a\" is already set on line 5",
	"tools:\n  a: &x {risk: R0_READ}\n  b: *x":                         "aliases",
	"tools:\n  <<: {a: {risk: R0_READ}}":                               "plain name",
	"tools:\n  'a?': {risk: R0_READ}":                                  "only wildcard",
	"tools:\n  'pay ': {risk: R4_MONEY, deny: true}":                   "can match no tool",
	"tools:\n  \"pay\\u200b\": {risk: R4_MONEY, deny: true}":           "can match no tool",
	"tools:\n  pay, refund: {risk: R4_MONEY, deny: true}":              "one name",
	"tools:\n  Bash(rm *): {risk: R3_EXECUTE, deny: true}":             "one name",
	"senders: {'': blocked}":                                           "name",
	"deny_above: R0_READ":                                              "already set on line 3",
	"---\ntools: {}":                                                   "second YAML document",
	"retention_days: {none: 010}":                                      "leading zero",
	"retention_days: {none: 1, None: 2}":                               "none",
	"approval_ttl: 25h":                                                "at most 24h",
	"host_prompt_up_to: R4_MONEY":                                      "money always needs a signature",
	"quorum: {threshold: 2, approvers: {}}":                            "needs 2 approvers",
}

func TestAMistakeInAPolicyIsRefusedWithItsLine(t *testing.T) {
	for text, want := range mistakes {
		_, err := Parse([]byte(thresholdLines + text))
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                                     "empty",
		"# nothing\n":                          "empty",
		thresholdLines[:57]:                    "deny_above is missing",
		strings.Repeat("#", maxPolicySize+1):   "1 MiB",
		"tools: " + strings.Repeat("[", 1<<16): "",
		strings.Replace(thresholdLines, "R4_MONEY", "R0_READ", 1): "descend",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

// What is signed must read back as the policy that the owner wrote.
func FuzzPolicy(f *testing.F) {
	for text := range mistakes {
		f.Add([]byte(thresholdLines + text))
	}
	f.Add([]byte(thresholdLines + "approval_ttl: 5m\nsenders: {b: guest}\nretention_days: {none: 3}\ntools:\n" +
		"  'a*': {risk: R2_WRITE, paths: {arg: [p, q], allow: [/a], deny: [b]}, hosts: {arg: u, allow: []}}\n" +
		"  p: {risk: R4_MONEY, amount: n}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		signed, err := canon.Marshal(p)
		var back Policy
		if err == nil {
			err = json.Unmarshal(signed.Value(), &back, json.RejectUnknownMembers(true))
		}
		if again, _ := canon.Marshal(&back); err != nil || back.Check() != nil || string(again.Value()) != string(signed.Value()) {
			t.Fatalf("%s reads back as %s: %v", signed.Value(), again.Value(), err)
		}
	})
}
