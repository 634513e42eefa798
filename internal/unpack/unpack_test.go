package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"

	"github.com/chit/chit/internal/must"
)

func FuzzUnpack(f *testing.F) {
	var plain, packed bytes.Buffer
	files, compressed := tar.NewWriter(&plain), gzip.NewWriter(&packed)
	for _, name := range []string{"./a.json", "b/c.json"} {
		must.Do(f, files.WriteHeader(&tar.Header{Name: name, Size: 2}))
		must.Get(files.Write([]byte("{}")))
	}
	must.Do(f, files.Close())
	must.Get(compressed.Write(plain.Bytes()))
	must.Do(f, compressed.Close())
	f.Add(plain.Bytes())
	f.Add(packed.Bytes())
	f.Add(must.Get(repack(bytes.NewReader(plain.Bytes()))))

	f.Fuzz(func(t *testing.T, data []byte) {
		if repacked, err := repack(Gunzip(bufio.NewReader(bytes.NewReader(data)))); err == nil {
			data = repacked
		}
		archive, err := List(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		left, err := Check(archive, int64(len(data)))
		if err != nil {
			return
		}
		for _, file := range archive.File {
			if content, err := file.Open(); err == nil {
				n, _ := io.Copy(io.Discard, content)
				left -= n
			}
			if left < 0 || !fs.ValidPath(file.Name) {
				t.Fatalf("%q passed, with %d bytes left of those that were counted", file.Name, left)
			}
		}
	})
}

func repack(r io.Reader) ([]byte, error) {
	var scratch Scratch
	defer scratch.Close()
	out, err := scratch.Spool(func(out *Spool) error { return TarToZip(out, r) })
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(out, 0, out.Size()))
}
