package suggest

import (
	"encoding/json"
	"maps"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/chit/chit/gate"
	"github.com/chit/chit/governance/policy"
)

// A rule lists at most so many values, each of at most so many bytes.
const maxValues, maxValueSize = 20, 200

// prose names the arguments that hold words for people, which no condition could narrow.
var prose = []string{"subject", "body", "text", "message", "title", "comment", "description", "summary", "note", "reason"}

// conditionsFor gives conditions that all the calls meet, and the names of all their arguments, or says why it cannot.
func (d *Draft) conditionsFor(calls []gate.Request) (when []*policy.Condition, names policy.Names, why string) {
	values, seen := map[string][]any{}, map[string]int{}
	for _, r := range calls {
		var args any
		if err := json.Unmarshal(r.Args, &args); err != nil {
			return nil, nil, "its arguments cannot be read"
		}
		own := map[string][]any{}
		flatten(own, "", args)
		for name, found := range own {
			values[name] = append(values[name], found...)
			seen[name]++
		}
	}
	names = slices.Sorted(maps.Keys(values))
	for _, name := range names {
		if slices.Contains(prose, name[strings.LastIndex(name, ".")+1:]) {
			continue
		}
		if slices.ContainsFunc(values[name], d.namesPerson) {
			return nil, nil, name + " names people, and no erasure reaches a sealed rule; write a case for a domain or a pattern"
		}
		c := narrowest(values[name])
		if c != nil && slices.ContainsFunc(c.OneOf, isFreeText) {
			return nil, nil, name + " holds free text, which will not come again word for word; write a case with matches"
		}
		if c == nil {
			return nil, nil, "the values of " + name + " are too many, or too unlike, for a narrow condition"
		}
		c.Arg, c.Optional = name, seen[name] < len(calls)
		when = append(when, c)
	}
	if when == nil {
		return nil, nil, "it has no argument that a condition could narrow; give it a lower risk if you trust it"
	}
	return when, names, ""
}

func (d *Draft) namesPerson(value any) bool {
	if number, ok := value.(float64); ok {
		return d.isPerson(strconv.FormatFloat(number, 'f', -1, 64))
	}
	text, _ := value.(string)
	if a, err := mail.ParseAddress(text); err == nil && d.isPerson(a.Address) {
		return true
	}
	return d.isPerson(text)
}

// isFreeText tells a query or a sentence from a label such as "on hold".
func isFreeText(value any) bool {
	text, _ := value.(string)
	return len(strings.Fields(text)) > 3 || strings.Contains(text, "@")
}

func flatten(into map[string][]any, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			flatten(into, strings.TrimPrefix(path+"."+name, "."), member)
		}
	case []any:
		for _, item := range value {
			flatten(into, path, item)
		}
	default:
		into[path] = append(into[path], value)
	}
}

// narrowest gives a range for numbers, the very addresses for mail, the hosts for URLs, and else the values themselves.
func narrowest(values []any) *policy.Condition {
	var numbers []float64
	var addresses, hosts []string
	var distinct []any
	for _, value := range values {
		text, _ := value.(string)
		if number, ok := value.(float64); ok {
			numbers = append(numbers, number)
		} else if a, err := mail.ParseAddress(text); err == nil {
			addresses = append(addresses, strings.ToLower(a.Address))
		} else if u, err := url.Parse(text); err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http") {
			hosts = append(hosts, strings.ToLower(u.Host))
		} else if value == nil || len(text) > maxValueSize {
			return nil
		}
		if len(distinct) <= maxValues && !slices.Contains(distinct, value) {
			distinct = append(distinct, value)
		}
	}
	set := func(items []string) policy.Names { return slices.Compact(slices.Sorted(slices.Values(items))) }
	switch all := len(values); {
	case len(numbers) == all:
		return &policy.Condition{Min: new(slices.Min(numbers)), Max: new(slices.Max(numbers))}
	case len(addresses) == all && len(set(addresses)) <= maxValues:
		return &policy.Condition{Emails: set(addresses)}
	case len(hosts) == all && len(set(hosts)) <= maxValues:
		return &policy.Condition{Hosts: set(hosts)}
	case len(distinct) <= maxValues:
		return &policy.Condition{OneOf: distinct}
	}
	return nil
}
