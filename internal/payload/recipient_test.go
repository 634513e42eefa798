package payload

import (
	"bytes"
	"sync"
	"testing"

	"filippo.io/age"
)

func TestNoHeaderIsUsedTwice(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	to, err := ParseRecipient(key.Recipient().String())
	if err != nil {
		t.Fatal(err)
	}
	var headers sync.Map
	var group sync.WaitGroup
	for i := range int64(64) {
		group.Go(func() {
			sealed, err := Seal(to, &Payload{Index: i})
			opened, failed := Open(sealed, []age.Identity{key})
			if err != nil || failed != nil || len(opened) != 1 || opened[0].Index != i {
				t.Errorf("message %d: %v, %v, %v", i, opened, err, failed)
			}
			header, _, _ := bytes.Cut(sealed, []byte("\n---"))
			if _, seen := headers.LoadOrStore(string(header), true); seen {
				t.Error("two messages share a file key")
			}
		})
	}
	group.Wait()
}
