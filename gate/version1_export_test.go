package gate

import (
	"maps"

	"github.com/chit/chit/gate/internal/logwriter"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/must"
	"github.com/chit/chit/internal/origin"
)

// SealVersion1 starts a home at the version that nothing else can start one at any more.
func SealVersion1(dir string, c Change) error {
	c.KeepVersion = true
	sealed := governance.SealedPolicy{Spec: "chit/policy@1", Log: origin.New(), SealedAt: c.Now().UnixMilli()}
	gov := must.Get(c.sign(homedir.Dir(dir), sealed, governance.NewState()))
	files := must.Get(c.files(gov))
	maps.Copy(files, must.Get(logwriter.Begin(c.Agent, gov.Documents, gov.SealedAt)))
	return homedir.Dir(dir).Commit(files)
}
