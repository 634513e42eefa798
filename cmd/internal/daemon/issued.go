package daemon

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/chit/chit/governance"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/homedir"
)

// tokensDir has a note of each token that was signed or used on a home, named by its id. Notes hold no
// secret and give no authority: they only let the owner list tokens. Its name carries its version.
const tokensDir = "tokens-1"

// A note describes a token, and says what it is good under.
type note struct {
	Pass
	Audience string       `json:"audience"`
	OwnerKey identity.Key `json:"public_key"`
}

// tokenID names a token by its nonce. One that is not a UUID, as another signer may write, is made into one.
func tokenID(nonce string) string {
	id, err := uuid.Parse(nonce)
	if err != nil {
		id = uuid.NewSHA1(uuid.Nil, []byte(nonce))
	}
	return id.String()
}

// RevocationID is the id that the log's revocation of this token names.
func (p *Pass) RevocationID() string { return governance.DaemonTokenPrefix + p.ID }

// Note puts a token among those that [Noted] lists.
func (p *Pass) Note(dir homedir.Dir, gov *governance.Verified) error {
	if homedir.Exists(dir.Path(tokensDir, p.ID)) {
		return nil
	}
	text, err := json.Marshal(note{Pass: *p, Audience: Audience(gov), OwnerKey: gov.OwnerKey})
	if err != nil {
		return err
	}
	return homedir.MakeFile(dir.Path(tokensDir, p.ID), text)
}

// revokedMark tells a running daemon to look in the log at once, and not at its next round.
func (p *Pass) revokedMark(dir homedir.Dir) string { return dir.Path(tokensDir, p.ID+".revoked") }

// MarkRevoked follows the entry that revokes a token.
func (p *Pass) MarkRevoked(dir homedir.Dir) error { return homedir.MakeFile(p.revokedMark(dir), nil) }

// Noted lists the noted tokens that have not expired nor ended with a key or a log, soonest to expire first. Some may be revoked.
func Noted(dir homedir.Dir, gov *governance.Verified, now time.Time) (passes []*Pass, err error) {
	files, err := homedir.List(dir.Path(tokensDir))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if uuid.Validate(file.Name()) != nil {
			continue
		}
		path, n := dir.Path(tokensDir, file.Name()), new(note)
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, n)
		}
		if err != nil {
			return nil, fmt.Errorf("the note of a token, %s, cannot be read; remove it: %w", path, err)
		}
		if n.Audience == Audience(gov) && n.OwnerKey == gov.OwnerKey && now.UnixMilli() < n.ExpiresAt {
			passes = append(passes, &n.Pass)
		}
	}
	slices.SortFunc(passes, func(a, b *Pass) int {
		return cmp.Or(cmp.Compare(a.ExpiresAt, b.ExpiresAt), strings.Compare(a.ID, b.ID))
	})
	return passes, nil
}
