package disk

import (
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"
)

// A File is an open file. Its methods are those of [os.File].
type File struct{ file *os.File }

func wrap(file *os.File, err error) (*File, error) {
	if err == nil {
		return &File{file}, nil
	}
	if file != nil { // an interceptor failed the step after taking it
		_ = file.Close()
	}
	return nil, err
}

// Name is the path by which the file was opened.
func (f *File) Name() string { return f.file.Name() }

// Stat describes the file.
func (f *File) Stat() (fs.FileInfo, error) { return f.file.Stat() }

// Read reads from the file's offset.
func (f *File) Read(p []byte) (int, error) { return f.file.Read(p) }

// ReadAt reads from an offset.
func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

// Seek sets the file's offset.
func (f *File) Seek(offset int64, whence int) (int64, error) { return f.file.Seek(offset, whence) }

// Close releases the file.
func (f *File) Close() error { return f.file.Close() }

// Write writes at the file's offset, or at its end if it was opened to append.
func (f *File) Write(p []byte) (n int, err error) {
	intercept := interceptorOf(f.Name())
	if intercept == nil {
		return f.file.Write(p)
	}
	err = intercept(Step{Kind: KindWrite, Path: f.Name(), Offset: -1, Size: len(p)}, func(size int) (err error) {
		n, err = f.file.Write(p[:size])
		return err
	})
	return n, err
}

// WriteAt writes at an offset.
func (f *File) WriteAt(p []byte, offset int64) (n int, err error) {
	intercept := interceptorOf(f.Name())
	if intercept == nil {
		return f.file.WriteAt(p, offset)
	}
	err = intercept(Step{Kind: KindWrite, Path: f.Name(), Offset: offset, Size: len(p)}, func(size int) (err error) {
		n, err = f.file.WriteAt(p[:size], offset)
		return err
	})
	return n, err
}

// Truncate sets the file's length.
func (f *File) Truncate(size int64) error {
	return take(Step{Kind: KindTruncate, Path: f.Name(), Offset: size}, func() error { return f.file.Truncate(size) })
}

// Sync makes the file durable, though not its name.
func (f *File) Sync() error { return take(Step{Kind: KindSync, Path: f.Name()}, f.file.Sync) }

// SyncData makes the file's content and length durable, and is quicker than Sync.
func (f *File) SyncData() error {
	return take(Step{Kind: KindSync, Path: f.Name()}, func() error { return syncData(f.file) })
}

// SyncWith is SyncData for f and some other files side by side, so that they can share a flush of the disk's cache.
func (f *File) SyncWith(others []*File) error {
	if len(others) == 0 {
		return f.SyncData()
	}
	f.StartWriting()
	var syncs errgroup.Group
	if interceptorOf(f.Name()) != nil { // a test that counts steps needs them in one order
		syncs.SetLimit(1)
	}
	syncs.Go(f.SyncData)
	for _, other := range others {
		syncs.Go(other.SyncData)
	}
	return syncs.Wait()
}
