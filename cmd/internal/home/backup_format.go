package home

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/chit/chit/cmd/internal/custody"
	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/sig"
)

// A backup is a header, the vault's length on a line, the vault, and an age message to the
// owner. That holds a tar archive whose last member is the agent's signature over all the rest.
const (
	backupHeader    = "chit backup 1\n"
	signatureMember = ".signature"
	maxVaultSize    = 1 << 20
)

// A backupDigest covers the vault and each file, by name and content.
type backupDigest struct{ hash.Hash }

func newBackupDigest(vault []byte) backupDigest {
	d := backupDigest{sha256.New()}
	d.begin(custody.VaultFile, int64(len(vault)))
	d.Write(vault)
	return d
}

func (d backupDigest) begin(name string, size int64) {
	fmt.Fprintf(d, "%d %d %s", len(name), size, name)
}

// message is what the agent signs.
func (d backupDigest) message() []byte { return fmt.Appendf(nil, "%s%x\n", backupHeader, d.Sum(nil)) }

type backupWriter struct {
	sealed  io.WriteCloser
	archive *tar.Writer
	digest  backupDigest
}

func newBackupWriter(w io.Writer, vault []byte, recipient string) (*backupWriter, error) {
	to, err := age.ParseX25519Recipient(recipient)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(w, "%s%d\n%s", backupHeader, len(vault), vault); err != nil {
		return nil, err
	}
	sealed, err := age.Encrypt(w, to)
	return &backupWriter{sealed, tar.NewWriter(sealed), newBackupDigest(vault)}, err
}

func (b *backupWriter) add(name string, size int64, content io.Reader) error {
	if err := b.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
		return err
	}
	b.digest.begin(name, size)
	_, err := io.CopyN(io.MultiWriter(b.archive, b.digest), content, size)
	return err
}

func (b *backupWriter) finish(agent custody.Key) error {
	signature, err := sig.Sign(agent, b.digest.message())
	if err == nil {
		err = b.archive.WriteHeader(&tar.Header{Name: signatureMember, Size: int64(len(signature)), Mode: 0o600})
	}
	if err == nil {
		_, err = b.archive.Write(signature[:])
	}
	return errors.Join(err, b.archive.Close(), b.sealed.Close())
}

var errNotBackup = errors.New("it is not a backup that this version of chit can read; `chit backup` makes one")

// readBackupVault reads a backup up to the end of its vault.
func readBackupVault(r *bufio.Reader) ([]byte, error) {
	header, _ := r.Peek(len(backupHeader))
	if string(header) != backupHeader {
		return nil, errNotBackup
	}
	_, _ = r.Discard(len(header)) // it has been read already
	line, _ := r.ReadSlice('\n')
	var size int
	if _, err := fmt.Sscanf(string(line), "%d\n", &size); err != nil || size <= 0 || size > maxVaultSize {
		return nil, errors.New("it is damaged before its vault")
	}
	vault := make([]byte, size)
	if _, err := io.ReadFull(r, vault); err != nil {
		return nil, fmt.Errorf("it is cut short within its vault: %w", err)
	}
	return vault, nil
}

// unpackBackup writes the rest of a backup in a folder. Believe none of it unless the signature that it gives covers the digest.
func unpackBackup(r io.Reader, keys []age.Identity, digest backupDigest, into homedir.Dir) (signature sig.Signature, err error) {
	plain, err := age.Decrypt(r, keys...)
	if err != nil {
		return signature, err
	}
	archive := tar.NewReader(plain)
	for {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return signature, errors.New("it has no signature")
		} else if err != nil {
			return signature, err
		}
		if member.Name == signatureMember {
			break
		}
		if !isBackedUp(member.Name) || member.Typeflag != tar.TypeReg || isSparse(member) {
			return signature, fmt.Errorf("it holds %.80q, which no backup does", member.Name)
		}
		digest.begin(member.Name, member.Size)
		if err := unpackFile(into.Path(member.Name), io.TeeReader(archive, digest)); err != nil {
			return signature, err
		}
	}
	if _, err := io.ReadFull(archive, signature[:]); err != nil {
		return signature, err
	}
	if _, err := archive.Next(); !errors.Is(err, io.EOF) {
		return signature, errors.Join(errors.New("something follows its signature"), err)
	}
	_, err = io.Copy(io.Discard, plain) // age finds a cut or added end only there
	return signature, err
}

func unpackFile(path string, content io.Reader) error {
	if err := disk.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close(), disk.SyncDir(filepath.Dir(path)))
}

// isSparse reports whether a few bytes of the archive could stand for a vast file.
func isSparse(member *tar.Header) bool {
	return member.PAXRecords["GNU.sparse.major"] != "" || member.PAXRecords["GNU.sparse.map"] != ""
}
