package buzz

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/oracle"
)

// A Grant is Oracle's grant in its normal form. The fields are in signing order.
type Grant struct {
	Account        string   `json:"accountAddress"`
	Actions        []string `json:"actions"`
	Agent          string   `json:"agentAddress"`
	ChainID        int64    `json:"chainId"`
	ExpiresAt      int64    `json:"expiresAt"` // Unix seconds
	MaxGasWei      string   `json:"maxGasWei"`
	MaxSlippageBps int64    `json:"maxSlippageBps"`
	MaxValueWei    string   `json:"maxValueWei"`
	Nonce          string   `json:"nonce"`
	RevocationKey  string   `json:"revocationKey"` // a public label
	Targets        []string `json:"targets"`
}

// A FieldError says what is wrong with one member of a grant.
type FieldError struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

const (
	maxExpiry      = 8_640_000_000_000 // the last second of an ECMAScript date
	maxActions     = 64
	maxTargets     = 256
	maxFieldErrors = 20
)

var (
	actionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z][a-z0-9_-]*:[a-z0-9._-]+$`) })
	labelPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9._:-]+$`) })
)

// ParseGrant brings a grant to its normal form, or lists what is wrong with it.
// It does not look at the clock; see [Grant.Live].
func ParseGrant(text []byte) (*Grant, []FieldError) {
	doc, err := canon.Parse(text)
	if err != nil || doc.Value().Kind() != '{' {
		return nil, []FieldError{{"grant", "must be a JSON object"}}
	}
	f := &fields{doc: doc}
	g := &Grant{
		ChainID: f.integer("chainId", 1, canon.MaxInt),
		Agent:   f.address("agentAddress"), Account: f.address("accountAddress"),
		Actions:     f.set("actions", 1, maxActions, "verb:resource in lower case, with no wildcard", readAction),
		Targets:     f.set("targets", 0, maxTargets, "0x and 40 hex digits", readAddress),
		MaxValueWei: f.amount("maxValueWei"), MaxGasWei: f.amount("maxGasWei"),
		MaxSlippageBps: f.integer("maxSlippageBps", 0, 10_000),
		ExpiresAt:      f.integer("expiresAt", 1, maxExpiry),
		Nonce:          f.label("nonce", 128, true), RevocationKey: f.label("revocationKey", 256, false),
	}
	if string(doc.Get("targets")) == "[]" && slices.ContainsFunc(g.Actions, changesState) {
		f.refuse("targets", "may be empty only if every action is read: or simulate:")
	}
	for name := range doc.Members() {
		if !slices.Contains(f.known, name.Text()) {
			f.refuse(fmt.Sprintf("%.40s", name.Text()), "is not a member of a grant")
		}
	}
	if f.errors != nil {
		return nil, f.errors
	}
	return g, nil
}

// Canonical is the text that the owner's wallet signs.
func (g *Grant) Canonical() string {
	// A normal form holds only ASCII that needs no escapes, so this cannot fail.
	members, _ := json.Marshal(g)
	return `{"version":1,` + string(members[1:])
}

// ID is the SHA-256 of the canonical text.
func (g *Grant) ID() string { return digest(g.Canonical()) }

// Live is nil if the grant expires after now and within 24 hours of it.
func (g *Grant) Live(now time.Time) error {
	switch left := g.ExpiresAt - now.Unix(); {
	case left <= 0:
		return fmt.Errorf("it expired at %s", seconds(g.ExpiresAt))
	case left > int64(maxLife.Seconds()):
		return fmt.Errorf("it runs until %s, past the ceiling of 24 hours", seconds(g.ExpiresAt))
	}
	return nil
}

func changesState(action string) bool {
	return !strings.HasPrefix(action, "read:") && !strings.HasPrefix(action, "simulate:")
}

// fields reads a grant's members and gathers their errors.
type fields struct {
	doc    canon.Doc
	known  []string
	errors []FieldError
}

func (f *fields) refuse(name, message string) {
	if len(f.errors) < maxFieldErrors {
		f.errors = append(f.errors, FieldError{name, message})
	}
}

func (f *fields) require(name string, ok bool, format string, args ...any) {
	f.known = append(f.known, name)
	if f.doc.Get(name).Missing() {
		f.refuse(name, "is missing")
	} else if !ok {
		f.refuse(name, "must be "+fmt.Sprintf(format, args...))
	}
}

// trimmed cuts what ECMAScript's trim does, as far as it is ASCII.
func trimmed(v canon.Value) string { return strings.Trim(v.Text(), " \t\n\v\f\r") }

// digits reads a whole number, written as a safe JSON number or as a string of any size.
func digits(v canon.Value) (string, bool) {
	if n, ok := v.Int(); ok {
		return string(v), n >= 0
	}
	return trimmed(v), isDecimal(trimmed(v))
}

func (f *fields) amount(name string) string {
	text, ok := digits(f.doc.Get(name))
	f.require(name, ok, "a whole number in decimal; above %d, write it as a string", int64(canon.MaxInt))
	return text
}

func (f *fields) integer(name string, least, most int64) int64 {
	text, ok := digits(f.doc.Get(name))
	n, err := strconv.ParseInt(text, 10, 64)
	f.require(name, ok && err == nil && least <= n && n <= most, "a whole number from %d to %d", least, most)
	return n
}

func readAddress(v canon.Value) (string, bool) {
	address, ok := oracle.HexAddress(trimmed(v))
	return oracle.Lower(address), ok
}

func readAction(v canon.Value) (string, bool) {
	return trimmed(v), actionPattern().MatchString(trimmed(v))
}

func (f *fields) address(name string) string {
	text, ok := readAddress(f.doc.Get(name))
	f.require(name, ok, "0x and 40 hex digits")
	return text
}

func (f *fields) label(name string, most int, orNumber bool) string {
	text := trimmed(f.doc.Get(name))
	if number, ok := digits(f.doc.Get(name)); ok && orNumber {
		text = number
	}
	f.require(name, len(text) <= most && labelPattern().MatchString(text), "1 to %d letters, digits and . _ : -", most)
	return text
}

func (f *fields) set(name string, least, most int, each string, read func(canon.Value) (string, bool)) []string {
	list, ok := []string{}, f.doc.Get(name).Kind() == '['
	for i, value := range f.doc.Get(name).Items() {
		text, good := read(value)
		ok = good && i < most
		if !ok {
			break
		}
		list = append(list, text)
	}
	f.require(name, ok && len(list) >= least, "an array of %d to %d strings, each %s", least, most, each)
	slices.Sort(list)
	return slices.Compact(list)
}
