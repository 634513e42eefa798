package chit

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/bulk"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
	"github.com/chit/chit/internal/split"
	"github.com/chit/chit/internal/unpack"
)

// neighbours adds what the input's own files say about each other. An identity
// counts only if it proves itself, since anyone can sign a file for a random
// id or invent a guardian. Revocations are gathered when a grant first needs them.
func (w *walker) neighbours(list []listed, alone bool) *check.Trust {
	others := list
	if alone {
		others = nil
	}
	trust := w.withIdentities(w.trust, others)
	trust.Revoked = lookIn(&w.revocations, sync.OnceValue(func() *revocationIndex {
		index := new(revocationIndex)
		w.gatherRevocations(index, list)
		return index
	}))
	return trust
}

func (w *walker) withIdentities(base *check.Trust, list []listed) *check.Trust {
	trust := base.Clone()
	for _, f := range list {
		if f.kind != nil || hasJSONName(f.path) {
			continue
		}
		file := w.readIdentity(f.path)
		if file == nil {
			continue
		}
		h := check.HistoryOf(file.ID, file.Windows())
		if h.Sovereign && h.Windows[len(h.Windows)-1].NotProved == "" {
			trust.AddHistory(h)
		}
	}
	return trust
}

// peek opens a folder's file as text and shows its start. What cannot be read
// here is reported when its own turn comes.
func (w *walker) peek(path string, use func(head []byte, rest io.Reader)) {
	f, err := w.tree.Open(path, true)
	if err != nil {
		return
	}
	defer f.Close()
	text := split.Text(unpack.Gunzip(bufio.NewReader(f)))
	if head, err := io.ReadAll(io.LimitReader(text, 16<<10)); err == nil {
		use(head, text)
	}
}

func (w *walker) readIdentity(path string) (file *identity.File) {
	w.peek(path, func(head []byte, rest io.Reader) {
		if !check.TypeIdentity.Kind().Text(head) {
			return
		}
		if text, err := split.ReadText(io.MultiReader(bytes.NewReader(head), rest)); err == nil {
			file, _ = parseIdentity(text, w.trust)
		}
	})
	return file
}

func (w *walker) gatherRevocations(index *revocationIndex, list []listed) {
	for _, f := range list {
		if f.kind == nil {
			w.peek(f.path, func(head []byte, rest io.Reader) { w.gatherFromFile(index, f.path, head, rest) })
		} else if f.kind.Type == check.TypeLog {
			index.addLog(w.tree.Folder(f.path).FS)
		}
	}
}

func (w *walker) gatherFromFile(index *revocationIndex, path string, head []byte, rest io.Reader) {
	if kind := binaryKind(head); kind != nil && kind.LogIn != nil {
		_ = withFile(w.tree, path, func(file check.File) { index.addLog(kind.LogIn(file)) })
		return
	}
	// This must find all that checking the file would, or a grant would be verified beside its revocation.
	hasLines := bytes.Contains(head, []byte("\n{\""))
	if bulk.MayBeMarkdown(path, head) {
		head, _ = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(head), rest), canon.MaxSize+1))
		fences, _ := split.Fences(head)
		for _, fence := range fences {
			index.addItems(split.New(fence.Text, nil))
		}
		hasLines = true
	}
	if bulk.StartsAsJSON(head) {
		index.addItems(split.New(head, rest))
	} else if hasLines {
		index.addItems(split.Lines(head, rest))
	}
}
