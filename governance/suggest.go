package governance

import (
	"slices"
	"strings"

	"github.com/chit/chit/identity"
)

// GuessRisk reads a band from the words of a tool's name, for the owner to
// review, and says which word decided. No decision depends on it.
func GuessRisk(tool string) (risk identity.Band, why string) {
	if suggestsMoney(strings.ToLower(tool)) {
		return identity.Money, "its name suggests money"
	}
	if traitsOf(tool)&shell != 0 {
		return identity.Execute, "its name suggests a shell"
	}
	verbs := [...]string{
		identity.Read:  "read get list search find query recall check view browse show describe count status stat info lookup diff tree",
		identity.Draft: "draft compose generate suggest plan prepare format preview fetch",
		identity.Write: "write create update edit set add put insert append save upload move rename copy send post push merge " +
			"commit comment reply close mark assign replace patch modify change submit cancel approve enable disable",
		identity.Execute: "run exec execute eval evaluate deploy restart start stop kill install delete remove drop destroy purge reset clear truncate sql",
	}
	words := strings.Fields(string(appendWords(nil, tool)))
	for band, list := range slices.Backward(verbs[:]) {
		for verb := range strings.FieldsSeq(list) {
			if slices.Contains(words, verb) {
				return identity.Band(band), "its name says " + verb
			}
		}
	}
	return identity.Execute, "its name does not say what it does"
}
