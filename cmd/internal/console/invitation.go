package console

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base32"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/disk"
	"github.com/chit/chit/internal/homedir"
	"github.com/chit/chit/internal/passkey"
)

// InvitationLifetime is how long a link works, and then how long the owner has to confirm its code.
const InvitationLifetime = 15 * time.Minute

const invitationVersion = 1

// An Invitation lets one person offer one passkey. Whoever can write the home can forge
// it, so the owner believes none of it without the Code from the approver's screen.
type Invitation struct {
	Version   int    `json:"version"`
	Name      string `json:"name"`
	Origin    string `json:"origin"`
	ExpiresAt int64  `json:"expires_at"`
	// TokenHash is that of the link's secret, until the link is used. Key and Credential are then set.
	TokenHash  passkey.Bytes `json:"token_hash,omitzero"`
	Key        string        `json:"key,omitzero"`
	Credential string        `json:"credential,omitzero"`
}

// path is a digest, since a name may be anything and some disks ignore letter case.
func (i *Invitation) path(home homedir.Dir) string {
	return home.Path(invitationsDir, fmt.Sprintf("%x", sha256.Sum256([]byte(i.Name))))
}

func (i *Invitation) save(home homedir.Dir) error {
	text, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return homedir.MakeFile(i.path(home), text)
}

// Remove ends the invitation.
func (i *Invitation) Remove(home homedir.Dir) error { return disk.Remove(i.path(home)) }

// Code is 80 bits of a hash of all that will be sealed, too many to find another passkey that gives the same.
func (i *Invitation) Code() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "chit approver code 1 %q %q %q %q", i.Name, i.Origin, i.Key, i.Credential))
	code := base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").EncodeToString(sum[:10])
	return strings.Join([]string{code[:4], code[4:8], code[8:12], code[12:]}, "-")
}

// HasCode reports whether a code, as someone might type it, is the invitation's.
func (i *Invitation) HasCode(typed string) bool {
	plain := strings.NewReplacer("-", "", " ", "", "O", "0", "I", "1", "L", "1")
	return i.Key != "" && plain.Replace(strings.ToUpper(strings.TrimSpace(typed))) == plain.Replace(i.Code())
}

// Invite replaces any invitation for a name, and gives its link. The secret is in the fragment, which no proxy logs.
func Invite(home homedir.Dir, name, origin string, now time.Time) (*Invitation, string, error) {
	token := rand.Text()
	hash := sha256.Sum256([]byte(token))
	i := &Invitation{
		Version: invitationVersion, Name: name, Origin: origin, TokenHash: hash[:], ExpiresAt: now.Add(InvitationLifetime).UnixMilli(),
	}
	return i, origin + "/invite#" + token, i.save(home)
}

// Invitations lists those in force, and removes those that have expired.
func Invitations(home homedir.Dir, now time.Time) (found []*Invitation) {
	files, _ := os.ReadDir(home.Path(invitationsDir))
	for _, file := range files {
		i, path := new(Invitation), home.Path(invitationsDir, file.Name())
		text, _ := os.ReadFile(path)
		switch {
		case json.Unmarshal(text, i) != nil || i.Version != invitationVersion || i.path(home) != path:
		case now.UnixMilli() > i.ExpiresAt:
			_ = i.Remove(home) // it counts for nothing either way
		default:
			found = append(found, i)
		}
	}
	return found
}

func (s *Server) findInvitation(token string) (*Invitation, error) {
	hash := sha256.Sum256([]byte(token))
	for _, i := range Invitations(s.Home, s.Now()) {
		if bytes.Equal(i.TokenHash, hash[:]) && i.Origin == s.Origin {
			return i, nil
		}
	}
	return nil, refuse("bad-invitation", "this invitation has been used or has expired; ask the owner for another")
}

func (s *Server) showInvitation(r *http.Request) (any, error) {
	var request struct {
		Token string `json:"token"`
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	i, err := s.findInvitation(request.Token)
	if err != nil {
		return nil, err
	}
	return map[string]any{"name": i.Name, "challenge": i.TokenHash}, nil
}

// enrol takes a new passkey. It asks for no attestation, so nothing in the ceremony is
// signed: checking it only catches a passkey that could never approve.
func (s *Server) enrol(r *http.Request) (any, error) {
	var request struct {
		Token      string        `json:"token"`
		Credential passkey.Bytes `json:"credential"`
		PublicKey  passkey.Bytes `json:"public_key"` // SubjectPublicKeyInfo, as the browser gives it
		passkey.Ceremony
	}
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	s.enrolling.Lock()
	defer s.enrolling.Unlock()
	i, err := s.findInvitation(request.Token)
	if err != nil {
		return nil, err
	}
	challenge, origin, err := request.Read(passkey.Create)
	if err != nil {
		return nil, refuse("bad-passkey", "%v", err)
	}
	if origin != s.Origin || !bytes.Equal(challenge, i.TokenHash) {
		return nil, refuse("wrong-origin", "the passkey was made at %.80q, and not for this invitation", origin)
	}
	parsed, _ := x509.ParsePKIXPublicKey(request.PublicKey)
	key, isECDSA := parsed.(*ecdsa.PublicKey)
	if !isECDSA || key.Curve != elliptic.P256() || len(request.Credential) == 0 {
		return nil, refuse("bad-passkey", "the passkey is not an ES256 key; try another device")
	}
	point, err := key.Bytes()
	if err != nil {
		return nil, err
	}
	i.TokenHash = nil
	i.Key = passkey.Bytes(point).String()
	i.Credential = request.Credential.String()
	i.ExpiresAt = s.Now().Add(InvitationLifetime).UnixMilli()
	if err := i.save(s.Home); err != nil {
		return nil, err
	}
	s.Logger.Info("console invitation used", "approver", i.Name, "from", r.RemoteAddr)
	return map[string]string{"code": i.Code()}, nil
}
