// Package passkey checks WebAuthn assertions made with ES256, and the approvals that they sign.
// It touches no clock, disk or network, so a replay checks what the console checked.
package passkey

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// Authenticator data begins with the hash of the site's domain, a byte of flags and a counter.
const (
	flagsAt      = sha256.Size
	headerSize   = flagsAt + 1 + 4
	userPresent  = 0x01
	userVerified = 0x04
	// maxPart bounds each part of an assertion; browsers write a few hundred bytes.
	maxPart = 4096
)

// Bytes are written as base64url without padding, as WebAuthn does.
type Bytes []byte

func (b Bytes) String() string { return base64.RawURLEncoding.EncodeToString(b) }

// MarshalText gives the one spelling.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText accepts only what MarshalText writes.
func (b *Bytes) UnmarshalText(text []byte) error {
	decoded, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(decoded) > maxPart || Bytes(decoded).String() != string(text) {
		return fmt.Errorf("%.40q is not base64url of at most %d bytes", text, maxPart)
	}
	*b = decoded
	return nil
}

// ParseKey reads an uncompressed point of P-256 in base64url.
func ParseKey(text string) (*ecdsa.PublicKey, error) {
	var point Bytes
	if err := point.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a P-256 key", text)
	}
	return key, nil
}

// ParseOrigin gives a console's address as a browser spells its origin. It refuses one at which passkeys do not work.
func ParseOrigin(address string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSpace(address)))
	if err != nil || u.Host == "" || strings.TrimSuffix(u.String(), "/") != u.Scheme+"://"+u.Host {
		return "", fmt.Errorf("%.80q is not an address such as https://approve.example.com, with nothing after the host and port", address)
	}
	host := u.Hostname()
	lastLabel := host[strings.LastIndex(host, ".")+1:]
	if strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || strings.Trim(lastLabel, "0123456789") == "" {
		return "", fmt.Errorf("passkeys need localhost or a domain name in ASCII, and %.80q is neither", host)
	}
	if u.Scheme != "https" && (u.Scheme != "http" || host != "localhost") {
		return "", fmt.Errorf("passkeys need https anywhere but at localhost, so %.80q cannot work", address)
	}
	origin := u.Scheme + "://" + host
	if u.Port() == "" {
		return origin, nil
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	switch {
	case err != nil || port == 0:
		return "", fmt.Errorf("%.80q has no usable port", address)
	case port == 443 && u.Scheme == "https", port == 80 && u.Scheme == "http":
		return origin, nil
	}
	return fmt.Sprintf("%s:%d", origin, port), nil
}

// Domain is the relying party id of an origin that ParseOrigin gave.
func Domain(origin string) string {
	_, hostPort, _ := strings.Cut(origin, "://")
	host, _, _ := strings.Cut(hostPort, ":")
	return host
}

// A Ceremony is what a browser and an authenticator say of one use of a passkey.
type Ceremony struct {
	AuthenticatorData Bytes `json:"authenticator_data"`
	ClientData        Bytes `json:"client_data"`
}

// The two kinds of ceremony.
const (
	Create = "webauthn.create"
	Get    = "webauthn.get"
)

type clientData struct {
	Type        string `json:"type"`
	Challenge   Bytes  `json:"challenge"`
	Origin      string `json:"origin"`
	CrossOrigin bool   `json:"crossOrigin"`
}

// Read gives the challenge and the origin of a ceremony in which the authenticator verified its user.
func (c *Ceremony) Read(kind string) (challenge []byte, origin string, err error) {
	var client clientData
	if json.Unmarshal(c.ClientData, &client) != nil || len(c.AuthenticatorData) < headerSize {
		return nil, "", errors.New("the passkey's answer is malformed")
	}
	domain := sha256.Sum256([]byte(Domain(client.Origin)))
	switch flags := c.AuthenticatorData[flagsAt]; {
	case client.Type != kind:
		return nil, "", fmt.Errorf("the passkey's answer is a %.40q, not a %s", client.Type, kind)
	case client.CrossOrigin:
		return nil, "", errors.New("the passkey was used inside another site's page")
	case !bytes.HasPrefix(c.AuthenticatorData, domain[:]):
		return nil, "", fmt.Errorf("the passkey belongs to another site than %.80q", client.Origin)
	case flags&userPresent == 0 || flags&userVerified == 0:
		return nil, "", errors.New("the passkey did not verify its user with a fingerprint, a face or a PIN")
	}
	return client.Challenge, client.Origin, nil
}

// An Assertion is a ceremony that a passkey signed.
type Assertion struct {
	Ceremony
	Signature Bytes `json:"signature"`
}

// Verify checks the signature, and gives the challenge and the origin that it covers. The caller must judge both.
func (a *Assertion) Verify(key string) (challenge []byte, origin string, err error) {
	public, err := ParseKey(key)
	if err != nil {
		return nil, "", err
	}
	clientHash := sha256.Sum256(a.ClientData)
	signed := sha256.Sum256(slices.Concat(a.AuthenticatorData, clientHash[:]))
	if !ecdsa.VerifyASN1(public, signed[:], a.Signature) {
		return nil, "", errors.New("the passkey's signature is not valid")
	}
	return a.Read(Get)
}
