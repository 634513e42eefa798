package witness

import (
	"testing"

	"github.com/chit/chit/internal/cosign"
)

func FuzzTargets(f *testing.F) {
	key := cosign.LogKey{Origin: "a.test", Public: [32]byte{3}}
	seed := []byte(`{"version":1,"targets":[{"kind":"witness","url":"http://127.0.0.1:1","key":"` + key.String() + `"}]}`)
	if targets, err := parseTargets(seed); err != nil || len(targets) != 1 {
		f.Fatal(targets, err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		targets, _ := parseTargets(text)
		for _, target := range targets {
			if target.Name() == "" {
				t.Errorf("accepted %+v", target)
			}
		}
	})
}
