package daemon

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance"
	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/identity"
	"github.com/chit/chit/internal/daemonapi"
)

// The lifetimes of a token.
const (
	DefaultTTL = 30 * 24 * time.Hour
	MaxTTL     = 366 * 24 * time.Hour
)

// A Pass is what the owner's token says of its bearer. It travels as a URL
// query in the token's device id, the one member that Motebit leaves to the signer.
type Pass struct {
	ID     string `json:"id"` // from the token's nonce
	Sender string `json:"sender"`
	// Dir is the folder within which the sender may place a policy's ".".
	Dir string `json:"dir,omitzero"`
	// HostPrompt lets the sender claim that a person is asked by its host.
	HostPrompt bool  `json:"host_prompt,omitzero"`
	ExpiresAt  int64 `json:"expires_at"` // Unix milliseconds
}

// Audience is what a token must be for: the daemon of this log, and no other service.
// It changes when the log loses entries, since those may have revoked any token.
func Audience(gov *governance.Verified) string {
	if h := gov.Follows; h != nil && h.Log == gov.Log {
		return fmt.Sprintf("%s/daemon/%d-%d%s", gov.Log, h.Entries, h.At, h.Mark())
	}
	return gov.Log + "/daemon"
}

// Check refuses a pass that no daemon would honour.
func (p *Pass) Check() error {
	switch {
	case p.Sender == "" || len(p.Sender) > gate.MaxName || !utf8.ValidString(p.Sender):
		return fmt.Errorf("a sender's name must be UTF-8 of 1 to %d bytes", gate.MaxName)
	case p.Dir != "" && !filepath.IsAbs(p.Dir):
		return errors.New("a token's folder must be an absolute path")
	}
	return nil
}

// Sign sets the pass's id and gives the token, which is a secret.
func (p *Pass) Sign(owner crypto.Signer, gov *governance.Verified, now time.Time) (string, error) {
	if err := p.Check(); err != nil {
		return "", err
	}
	device := url.Values{"sender": {p.Sender}}
	if p.Dir != "" {
		device.Set("dir", p.Dir)
	}
	if p.HostPrompt {
		device.Set("host_prompt", "true")
	}
	p.ID = uuid.NewString()
	return identity.SignToken(owner, identity.Token{
		Nonce: p.ID,
		ID:    gov.OwnerID, DeviceID: device.Encode(), Audience: Audience(gov), IssuedAt: now.UnixMilli(), ExpiresAt: p.ExpiresAt,
	})
}

// VerifyPass verifies a token under the owner's current key alone. Whether it is revoked is for the log to say.
func VerifyPass(token string, gov *governance.Verified, now time.Time) (*Pass, error) {
	t, err := identity.VerifyToken(token, []identity.Key{gov.OwnerKey}, gov.OwnerID, Audience(gov), now)
	if err != nil {
		if fromRetiredKey(token, gov, now) {
			return nil, errors.New("the owner's key has changed since it was signed")
		}
		if fromBeforeLoss(token, gov) {
			return nil, errors.New("a restore or a repair has ended all earlier tokens")
		}
		return nil, err
	}
	if t.ExpiresAt-t.IssuedAt > MaxTTL.Milliseconds() {
		return nil, errors.New("it lasts longer than 366 days")
	}
	device, err := url.ParseQuery(t.DeviceID)
	if err != nil {
		return nil, errors.New("it names no sender")
	}
	for name, values := range device {
		// A later version may add a term that narrows the token.
		if len(values) != 1 || name != "sender" && name != "dir" && name != "host_prompt" {
			return nil, fmt.Errorf("its term %.40q is unknown or repeated", name)
		}
	}
	p := &Pass{ID: tokenID(t.Nonce), Sender: device.Get("sender"), Dir: device.Get("dir"), ExpiresAt: t.ExpiresAt}
	p.HostPrompt = device.Get("host_prompt") == "true"
	return p, p.Check()
}

// fromRetiredKey spares an honest token from being called altered. It tries
// only the key before the current one, so that a refusal stays cheap.
func fromRetiredKey(token string, gov *governance.Verified, now time.Time) bool {
	keys := gov.Owner.Windows()
	if len(keys) < 2 {
		return false
	}
	_, err := identity.VerifyToken(token, []identity.Key{keys[len(keys)-2].Key}, gov.OwnerID, Audience(gov), now)
	return err == nil
}

// fromBeforeLoss only words a refusal, so it need not verify the token.
func fromBeforeLoss(token string, gov *governance.Verified) bool {
	t, err := daemonapi.ParseToken(token)
	return err == nil && t.Audience != Audience(gov) && daemonapi.IsAudienceOf(t.Audience, gov.Log)
}

// admit gives the gate's request, with only those claims that the pass supports.
// A floor and a folder to protect need no support, since they can only tighten.
func (p *Pass) admit(r *request, gov *governance.Verified, remote bool) gate.Request {
	admitted, claims := r.Request, r.Claims
	admitted.Sender = p.Sender
	admitted.Floor = claims.Floor
	admitted.Remote, admitted.Unscreened = claims.Remote, claims.Unscreened
	admitted.Prompt = claims.Prompt && p.HostPrompt
	admitted.Dir = claims.Dir
	admitted.Protect = claims.Protect[:min(len(claims.Protect), maxProtected)]
	if remote {
		// Its folders are not on this disk, and must not be looked for here.
		admitted.Remote, admitted.Project = true, noProject
		return admitted
	}
	// As the start of a relative path, a folder says no more than an absolute
	// path would. But where the rule allows ".", it chooses what is allowed.
	rule := gov.Rule(r.Tool)
	guarded := slices.ContainsFunc(rule.Each(), allowsProject)
	if guarded {
		admitted.Dir = p.confine(claims.Dir)
	}
	if guarded || rule.Shell != "" || slices.ContainsFunc(rule.Each(), func(part *policy.Rule) bool { return part.Files != nil }) {
		admitted.Project = cmp.Or(p.confine(cmp.Or(claims.Project, claims.Dir)), noProject)
	}
	return admitted
}

const (
	maxProtected = 16
	noProject    = "none" // not a folder, so "." allows nothing
)

// allowsProject reports whether a rule's guard or conditions allow a path that starts at the project.
func allowsProject(rule *policy.Rule) bool {
	conditions := slices.Clone(rule.Require)
	for _, c := range rule.Cases {
		conditions = append(conditions, c.When...)
	}
	return rule.Paths != nil && slices.ContainsFunc(rule.Paths.Allow, relative) ||
		slices.ContainsFunc(conditions, func(c *policy.Condition) bool { return slices.ContainsFunc(c.Paths, relative) })
}

func relative(item string) bool { return item != "*" && !inUserFolder(item) && !filepath.IsAbs(item) }

func inUserFolder(item string) bool {
	return item == "~" || strings.HasPrefix(filepath.ToSlash(item), "~/")
}

// confine gives the real path of dir if that is within the pass's folder, or
// else nothing. The pass's own folder is taken as written, since the sender
// may be able to put a link in its place.
func (p *Pass) confine(dir string) string {
	if p.Dir == "" || !filepath.IsAbs(dir) {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return ""
	}
	if rest, err := filepath.Rel(p.Dir, resolved); err != nil || !filepath.IsLocal(rest) {
		return ""
	}
	return resolved
}
