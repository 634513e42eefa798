package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chit/chit/internal/canon"
)

// Conform holds doc to the rules of Motebit's schema for a type, which go beyond what Motebit's own
// verifier asks. chit signs nothing that breaks them. What someone has signed stays intact, with a note.
func (c *Run) Conform(schema Schema, doc canon.Doc) {
	if !c.signing && (!c.Explain || c.Path != "") {
		return
	}
	rule := motebitSchemas()[schema]
	if rule == nil {
		return
	}
	fault := rule(doc.Value())
	switch {
	case fault == nil:
	case c.signing:
		c.Fail("outside_schema", "", "Motebit's schema would refuse it: %s", fault)
	default:
		c.Fact("note", "Motebit's schema refuses it, and so may a relay: %s", fault)
	}
}

// A schemaFault is where a value breaks a rule, and how.
type schemaFault struct{ path, problem string }

func (f *schemaFault) String() string {
	if f.path == "" {
		return "it " + f.problem
	}
	return f.path + " " + f.problem
}

func (f *schemaFault) under(name string) *schemaFault {
	f.path = joinPath(name, f.path)
	return f
}

// A rule gives nil for a value that it allows.
type rule func(canon.Value) *schemaFault

// members are an object's, by name. A name that ends in "?" may be absent.
type members map[string]rule

func mustBe(what string, holds func(canon.Value) bool) rule {
	return func(v canon.Value) *schemaFault {
		if holds(v) {
			return nil
		}
		return &schemaFault{problem: "must be " + what}
	}
}

func form(f Form) rule { return mustBe(string(f), f.fits) }

func oneOf(texts ...string) rule {
	return mustBe("one of "+strings.Join(texts, ", "), func(v canon.Value) bool { return slices.ContainsFunc(texts, v.Is) })
}

func numberIn(what string, least, most float64) rule {
	return mustBe(what, func(v canon.Value) bool {
		n, ok := v.Float()
		return ok && least <= n && n <= most
	})
}

func listOf(item rule) rule {
	return func(v canon.Value) *schemaFault {
		for i, element := range v.Items() {
			if fault := item(element); fault != nil {
				return fault.under(fmt.Sprint(i))
			}
		}
		return form(List)(v)
	}
}

func valuesOf(value rule) rule {
	return func(v canon.Value) *schemaFault {
		for name, member := range v.Doc().Members() {
			if fault := value(member); fault != nil {
				return fault.under(name.Text())
			}
		}
		return nil
	}
}

// open allows an object to have members besides the listed ones.
func open(listed members) rule { return object(listed, true) }

// closed allows an object no member but the listed ones.
func closed(listed members) rule { return object(listed, false) }

func object(listed members, others bool) rule {
	type entry struct {
		rule     rule
		required bool
	}
	entries := map[string]entry{}
	var required []string
	for name, rule := range listed {
		bare, optional := strings.CutSuffix(name, "?")
		entries[bare] = entry{rule, !optional}
		if !optional {
			required = append(required, name)
		}
	}
	slices.Sort(required)
	return func(v canon.Value) *schemaFault {
		if v.Kind() != '{' {
			return &schemaFault{problem: "must be an object"}
		}
		doc, lacking := v.Doc(), len(required)
		for name, value := range doc.Members() {
			e, known := entries[string(name.Raw())]
			if e.required {
				lacking--
			}
			if !known && !others {
				return &schemaFault{problem: fmt.Sprintf("may have no member %.60s", name)}
			} else if e.rule == nil {
				continue
			}
			if fault := e.rule(value); fault != nil {
				return fault.under(name.Text())
			}
		}
		if lacking > 0 {
			missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return doc.Has(name) })
			return &schemaFault{problem: "lacks " + strings.Join(missing, ", ")}
		}
		return nil
	}
}

// needs adds to an object's rule that any of some members calls for another.
func (r rule) needs(needed string, by ...string) rule {
	return func(v canon.Value) *schemaFault {
		doc := v.Doc()
		if i := slices.IndexFunc(by, func(name string) bool { return doc.Has(name) }); i >= 0 && !doc.Has(needed) {
			return &schemaFault{problem: fmt.Sprintf("has %s, and so needs %s", by[i], needed)}
		}
		return r(v)
	}
}

// byKind picks an object's rule by its member "kind".
func byKind(rules map[string]rule) rule {
	return func(v canon.Value) *schemaFault {
		if rule := rules[v.Doc().Text("kind")]; rule != nil {
			return rule(v)
		}
		return &schemaFault{path: "kind", problem: "is not a known one"}
	}
}
