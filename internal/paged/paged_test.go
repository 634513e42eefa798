package paged

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/chit/chit/internal/must"
)

const counters Table[*int] = "counters"

type disk struct {
	fstest.MapFS
	reads int
}

func (d *disk) write(name string, page []byte) { d.MapFS[name] = &fstest.MapFile{Data: page} }

func (d *disk) ReadFile(name string) ([]byte, error) {
	d.reads++
	return fs.ReadFile(d.MapFS, name)
}

func storeOf(model map[[2]string]int) *Store {
	s := new(Store)
	for key, value := range model {
		counters.Put(s, &value, key[:]...)
	}
	return s
}

func TestAStoreAgreesWithAMapAcrossSavesAndDamage(t *testing.T) {
	random, d := rand.New(rand.NewPCG(1, 2)), &disk{MapFS: fstest.MapFS{}}
	s, model, rebuilds := new(Store), map[[2]string]int{}, 0
	for step := range 30_000 {
		key := [2]string{[]string{"", "a", "a\x00", "ab"}[random.IntN(4)], Number(random.Int64N(2000) - 1000)}
		switch choice := random.IntN(3000); {
		case choice == 0:
			counters.Delete(s, key[0])
			maps.DeleteFunc(model, func(other [2]string, _ int) bool { return other[0] == key[0] })
		case choice < 15:
			root, saved := must.Get(s.Save(d.write)), maps.Clone(model)
			if !bytes.Equal(root, must.Get(storeOf(model).Save(func(string, []byte) {}))) {
				t.Fatalf("step %d: the root depends on more than the content", step)
			}
			for _, name := range slices.Sorted(maps.Keys(d.MapFS)) {
				if choice < 3 && random.IntN(4) == 0 {
					d.MapFS[name].Data[random.IntN(pageSize)] ^= 1
				}
			}
			s = must.Get(Open(root, d, func() (*Store, error) { rebuilds++; return storeOf(saved), nil }))
		case choice < 30:
			var up, down []string
			for rest, value := range counters.All(s, key[0]) {
				if up = append(up, rest[0]); *value != model[[2]string{key[0], rest[0]}] {
					t.Fatalf("step %d: a walk gives %d", step, *value)
				}
			}
			for rest := range counters.Backward(s, key[0]) {
				down = append(down, rest[0])
			}
			slices.Reverse(down)
			want := slices.DeleteFunc(slices.Collect(maps.Keys(model)), func(other [2]string) bool { return other[0] != key[0] })
			if len(up) != len(want) || !slices.IsSorted(up) || !slices.Equal(up, down) {
				t.Fatalf("step %d: walks give %d and %d keys of %d", step, len(up), len(down), len(want))
			}
		case choice < 60:
			s.opened = minOpened
			s.Shrink()
		case choice < 500:
			counters.Delete(s, key[:]...)
			delete(model, key)
		default:
			value := counters.Get(s, key[:]...)
			if want, has := model[key]; has != (value != nil) || has && *value != want {
				t.Fatalf("step %d: got %v, want %d", step, value, want)
			}
			if model[key]++; value == nil {
				counters.Put(s, new(1), key[:]...)
			} else {
				*value++
			}
		}
	}
	if must.Do(t, s.Err()); rebuilds == 0 {
		t.Fatal("no damage was met")
	}
}

func TestOneKeyTakesFewPagesAndALostPageIsAnError(t *testing.T) {
	s, d := new(Store), &disk{MapFS: fstest.MapFS{}}
	for i := range 50_000 {
		counters.Put(s, &i, fmt.Sprint(i))
	}
	root, gone := must.Get(s.Save(d.write)), errors.New("gone")
	s = must.Get(Open(root, d, func() (*Store, error) { return nil, gone }))
	*counters.Get(s, "31337")++
	written := 0
	must.Get(s.Save(func(string, []byte) { written++ }))
	if d.reads > 3 || written > 3 || len(root) > pageSize {
		t.Errorf("read %d pages and wrote %d, under a root of %d bytes", d.reads, written, len(root))
	}
	clear(d.MapFS)
	if counters.Get(s, "42424") != nil || !errors.Is(s.Err(), gone) {
		t.Errorf("after a lost page the error is %v", s.Err())
	}
}

func TestNoDamageToARootPanics(t *testing.T) {
	root := must.Get(storeOf(map[[2]string]int{{"a", "b"}: 1, {"a", "c"}: 2, {"d", ""}: 3}).Save(nil))
	for i := range 8 * len(root) {
		damaged := slices.Clone(root)
		damaged[i/8] ^= 1 << (i % 8)
		if s, err := Open(damaged, nil, nil); err == nil {
			counters.Put(s, new(4), "a", "d")
			for range counters.All(s) {
				counters.Delete(s, "d")
			}
		}
		if _, err := Open(root[:i/8], nil, nil); err == nil && i >= 8 {
			t.Fatalf("a root cut at %d was read", i/8)
		}
	}
}

func countNodes(n *node) int {
	if n == nil {
		return 0
	}
	return 1 + countNodes(n.child[0]) + countNodes(n.child[1])
}

func TestALargeStoreKeepsFewNodes(t *testing.T) {
	const keys = 100_000
	s := new(Store)
	for i := range keys {
		counters.Put(s, &i, fmt.Sprint(i*7919%keys))
		s.Shrink()
	}
	reopened := must.Get(Open(must.Get(s.Save(nil)), nil, nil))
	if live, read := countNodes(s.root), countNodes(reopened.root); live > minOpened+keys/5 || read > keys/5 {
		t.Errorf("%d keys take %d nodes, and %d once they are read back", keys, live, read)
	}
	for i := range keys {
		if got := counters.Get(s, fmt.Sprint(i*7919%keys)); got == nil || *got != i {
			t.Fatalf("key %d gives %v", i, got)
		}
	}
}
