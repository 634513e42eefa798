package governance

import (
	"errors"
	"fmt"
	"slices"
)

// unbuiltKeys can be read but are not enforced, so sealing refuses them. A key leaves the list when it works.
var unbuiltKeys = []string{}

func (p *SealedPolicy) checkBuilt() error {
	var problems []error
	for _, key := range p.NewKeys() {
		if slices.Contains(unbuiltKeys, key) {
			problems = append(problems, fmt.Errorf("this release of chit does not enforce %s", key))
		}
	}
	return errors.Join(problems...)
}
