package policy

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chit/chit/identity"
)

// These words only advise the owner, so they may change in any release. The
// words that decide belong to a version of the sealed policy, and never change.
var (
	moneyName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`pay|charge|invoice|refund|transfer|checkout|stripe|billing|purchase|buy|sell|` +
			`withdraw|deposit|swap|trade|wallet|money|funds|spend|wire|remit|evm_s`)
	})
	shellName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(bash|sh|zsh|shell|powershell|pwsh|terminal|(run|exec|execute) command)\b|\bexec$|^(run|cmd)$`)
	})
	wordOfName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:[a-z]*[0-9]|[A-Z])*[a-z]*`) })
)

var verbsByRisk = [...]string{
	identity.Read:  "read get list search find query recall check view browse show describe count status stat info lookup diff tree",
	identity.Draft: "draft compose generate suggest plan prepare format preview fetch",
	identity.Write: "write create update edit set add put insert append save upload move rename copy send post push merge " +
		"commit comment reply close mark assign replace patch modify change submit cancel approve enable disable",
	identity.Execute: "run exec execute eval evaluate deploy restart start stop kill install " +
		"delete remove drop destroy purge reset clear truncate sql",
}

// GuessRisk reads a risk band from the words of a tool's name, for the owner to
// review, and says which word decided. No decision depends on it.
func GuessRisk(tool string) (risk identity.Band, why string) {
	if moneyName().MatchString(strings.ReplaceAll(strings.ToLower(tool), "payload", "")) {
		return identity.Money, "its name suggests money"
	}
	phrase := strings.ToLower(strings.Join(wordOfName().FindAllString(tool, -1), " "))
	words := strings.Fields(phrase)
	phrase = strings.Join(words, " ")
	if shellName().MatchString(phrase) && !strings.HasSuffix(phrase, " output") {
		return identity.Execute, "its name suggests a shell"
	}
	for risk, verbs := range slices.Backward(verbsByRisk[:]) {
		for verb := range strings.FieldsSeq(verbs) {
			if slices.Contains(words, verb) {
				return identity.Band(risk), "its name says " + verb
			}
		}
	}
	return identity.Execute, "its name does not say what it does"
}
