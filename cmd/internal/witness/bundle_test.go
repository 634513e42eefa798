package witness_test

import (
	"path/filepath"
	"testing"
)

func TestABundleCarriesItsCosignatures(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	s, bundle := m.addFakeWitness("a.test"), filepath.Join(t.TempDir(), "bundle.zip")
	check := func(status int, mention string) {
		t.Helper()
		m.chit(0, "", "audit", "export", "-o", bundle)
		m.chit(status, mention, "verify", bundle, "--witness", s.key)
	}
	check(1, "0 of the 1")
	m.decide(2)
	m.publish(0, "a.test")
	check(0, "3 of 3")
	m.decide(1)
	check(3, "first 3 of 4")
}
