package facts

import (
	"bytes"
	"math/big"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/chit/chit/governance/policy"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/money"
	"github.com/chit/chit/internal/reasons"
)

// A match is how one value meets a test. Some and all differ where a value is
// several things at once, such as a list of addresses in one string.
type match struct {
	some, all bool
	// unreadable means that the value is not of the sort that the test is about.
	unreadable bool
}

func sure(holds bool) match { return match{some: holds, all: holds} }

var unreadable = match{unreadable: true}

func (m match) and(other match) match {
	return match{some: m.some && other.some, all: m.all && other.all, unreadable: m.unreadable || other.unreadable}
}

// test holds one value, which is nil if it is absent, to all of a condition's tests.
func (c *reading) test(condition *policy.Condition, value canon.Value) match {
	if value == nil {
		return sure(condition.Optional)
	}
	m := sure(true)
	if condition.OneOf != nil {
		m = m.and(oneOf(condition.OneOf, value))
	}
	if condition.Min != nil || condition.Max != nil {
		m = m.and(inRange(condition.Min, condition.Max, value))
	}
	if !condition.TestsText() {
		return m
	}
	text, ok := textOf(value)
	patterns, err := condition.Patterns()
	if !ok || err != nil {
		return unreadable
	}
	for _, pattern := range patterns {
		m = m.and(sure(pattern.MatchString(text)))
	}
	if condition.Glob != nil {
		m = m.and(sure(slices.ContainsFunc(condition.Glob, func(glob string) bool { return doublestar.MatchUnvalidated(glob, text) })))
	}
	if condition.Emails != nil {
		m = m.and(emailsAmong(condition.Emails, text))
	}
	if condition.Hosts != nil {
		m = m.and(hostAmong(condition.Hosts, text))
	}
	if condition.Paths != nil {
		m = m.and(c.pathAmong(condition.Paths, text))
	}
	return m
}

// textOf refuses text that a tool might cut short or spell otherwise.
func textOf(value canon.Value) (string, bool) {
	text := value.Text()
	hasNull := bytes.Contains(value, []byte(`\u0000`)) && strings.Contains(text, "\x00")
	return text, value.Kind() == '"' && utf8.ValidString(text) && !hasNull
}

func numberOf(value canon.Value) (*big.Rat, bool) {
	if value.Kind() != '0' {
		return nil, false
	}
	return money.Exact(string(value))
}

// asWritten gives a policy's number as the decimal that its owner wrote, of which a float holds only the nearest.
func asWritten(number float64) *big.Rat {
	exact, ok := money.Exact(strconv.FormatFloat(number, 'g', -1, 64))
	if !ok {
		return new(big.Rat)
	}
	return exact
}

func oneOf(items []any, value canon.Value) match {
	text, isText := textOf(value)
	number, isNumber := numberOf(value)
	isBool := value.Kind() == 't' || value.Kind() == 'f'
	sameType, equal := false, false
	for _, item := range items {
		switch item := item.(type) {
		case string:
			sameType, equal = sameType || isText, equal || isText && item == text
		case float64:
			sameType, equal = sameType || isNumber, equal || isNumber && asWritten(item).Cmp(number) == 0
		case bool:
			sameType, equal = sameType || isBool, equal || isBool && item == (value.Kind() == 't')
		}
	}
	if !sameType {
		return unreadable
	}
	return sure(equal)
}

func inRange(lowest, highest *float64, value canon.Value) match {
	number, ok := numberOf(value)
	if !ok {
		return unreadable
	}
	return sure((lowest == nil || number.Cmp(asWritten(*lowest)) >= 0) && (highest == nil || number.Cmp(asWritten(*highest)) <= 0))
}

// maxAddresses bounds the bytes of a list of addresses in one string.
const maxAddresses = 64 << 10

// emailsAmong refuses whatever mail programs read in different ways: a line break, an address inside a
// name or a comment, and the quotes, % and ! by which a local part can name another destination.
func emailsAmong(items []string, text string) match {
	if len(text) > maxAddresses || strings.ContainsAny(text, "\r\n;") {
		return unreadable
	}
	addresses, err := mail.ParseAddressList(text)
	if err != nil || len(addresses) == 0 || len(addresses) != strings.Count(text, "@") {
		return unreadable
	}
	m := match{all: true}
	for _, a := range addresses {
		local, domain, _ := strings.Cut(a.Address, "@")
		odd := strings.ContainsFunc(a.Address, func(r rune) bool { return r <= ' ' || r >= utf8.RuneSelf })
		disguised := strings.Contains(a.Name, "@") || strings.Contains(local, "=?") || !strings.Contains(text, a.Address)
		if odd || disguised || strings.ContainsAny(local, `%!"\,<>`) || strings.HasPrefix(domain, "[") {
			return unreadable
		}
		listed := slices.ContainsFunc(items, func(item string) bool {
			return strings.EqualFold(item, a.Address) || strings.EqualFold(strings.TrimPrefix(item, "@"), domain)
		})
		m.some, m.all = m.some || listed, m.all && listed
	}
	return m
}

func hostAmong(items []string, address string) match {
	if allowedHost(&policy.HostGuard{Allow: anywhere}, address) == "" {
		return unreadable
	}
	return sure(allowedHost(&policy.HostGuard{Allow: items}, address) != "")
}

var anywhere = []string{"*"}

// pathAmong asks the gate's guard. A path is surely among the items if they would allow it, and perhaps if they would deny it.
func (c *reading) pathAmong(items []string, path string) match {
	if path == "" {
		return unreadable
	}
	if c.reader.Path(&policy.PathGuard{Allow: anywhere}, path) == "" { // such as chit's own home, which observing must not open
		c.Fault = reasons.PathRefused
		return unreadable
	}
	all := c.reader.Path(&policy.PathGuard{Allow: items}, path) != ""
	return match{all: all, some: all || c.reader.Path(&policy.PathGuard{Allow: anywhere, Deny: items}, path) == ""}
}
