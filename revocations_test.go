package chit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/vectors"
)

func TestARevocationInAPipeOrAnotherFolderCounts(t *testing.T) {
	options := chit.Options{At: mintedAt}
	for names, want := range map[string]string{
		"revocation/valid.json grant/basic.json":                       "verified revoked",
		"revocation/valid.json token/tick.json":                        "verified revoked",
		"grant/basic.json revocation/valid.json revocation/valid.json": "revoked verified verified",
		"grant/basic.json revocation/third-party.json":                 "verified verified",
		"grant/basic.json revocation/wrong-signer.json":                "verified signature_invalid",
	} {
		var stream []byte
		var folders []string
		for name := range strings.FieldsSeq(names) {
			stream = slices.Concat(stream, vectors.Motebit(t, name))
			folders = append(folders, folderOf(t, map[string]string{"a.json": string(vectors.Motebit(t, name))}))
		}
		if piped, apart := outcomes(readAll(options, stream)), outcomes(readPaths(options, folders...)); piped != want || apart != want {
			t.Errorf("%s: %s in a pipe and %s in folders, want %s", names, piped, apart, want)
		}
	}
}
