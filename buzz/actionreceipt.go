package buzz

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chit/chit/governance/redact"
	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/check"
)

var actionReceiptShape = []check.Member{
	{Name: "receiptVersion", Form: check.Count},
	{Name: "receiptId", Form: check.Digest},
	{Name: "phase", Optional: true, OneOf: []string{"prepare", "execute"}},
}

// checkActionReceipt checks that Oracle's account of an action gives its own id.
// Anyone can compute that id, so the result is never better than unproven.
func checkActionReceipt(c *check.Run, doc canon.Doc) {
	if !c.Shape(doc, actionReceiptShape) {
		return
	}
	if version := doc.Int("receiptVersion"); version != 1 {
		c.Fail(check.CodeUnrecognised, newerHint, "its receiptVersion is %d, and chit knows only 1", version)
		return
	}
	for _, name := range []string{"intent", "route", "decodedAction", "policyChecks", "allowlistHits", "prepareHash"} {
		if !doc.Has(name) {
			c.Fail("malformed", check.TamperedHint, "it lacks %s", name)
		}
	}
	// chit's scanner knows more forms than Oracle's, so by itself it does not show that Oracle would have refused this.
	const secretHint = "treat that secret as exposed; `chit redact` shows where it is"
	_, leaks := redact.JSON(doc.Value(), redact.Credentials)
	if leaks && hasSecretName(doc.Value()) {
		c.Fail("holds_secret", secretHint, "it holds what looks like a secret, under a name that no receipt may have")
		return
	} else if leaks {
		c.NotProved("holds_secret", secretHint, "it holds what looks like a secret")
	}
	sum := sha256.Sum256(appendIndexFirst(nil, c.Without(doc, "receiptId", "summary")))
	id := hex.EncodeToString(sum[:])
	if !doc.Get("receiptId").Is(id) {
		c.Fail("id_mismatch", check.TamperedHint, "it was edited: its content does not give its receiptId")
	}
	c.NotProved("unsigned", "for proof of settlement, check the file that `chit tx prove` makes",
		"it is only its writer's claim: nobody signed it, and it does not show that any transaction settled")
	c.Detail("id", id)
	c.Fact("id", "%s", id)
	if hash := doc.Text("txHash"); hash != "" {
		c.Fact("claims", "transaction %.80s", hash)
	}
	if doc.Has("summary") {
		c.NotChecked("its summary, which the id does not cover")
	}
}

// secretWords are those that Oracle refuses in any name in a receipt.
const secretWords = "privatekey privkey secretkey seed mnemonic passphrase password keystore keymaterial wif xprv xpriv " +
	"bearer authorization signature apikey credential"

func hasSecretName(v canon.Value) bool {
	for name, member := range v.Doc().Members() {
		isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		reduced := strings.Join(strings.FieldsFunc(strings.ToLower(name.Text()), isSeparator), "")
		for word := range strings.FieldsSeq(secretWords) {
			if strings.Contains(reduced, word) {
				return true
			}
		}
		if hasSecretName(member) {
			return true
		}
	}
	for _, element := range v.Items() {
		if hasSecretName(element) {
			return true
		}
	}
	return false
}

// appendIndexFirst reorders canonical JSON as an ECMAScript object would: names
// that are array indexes come first, by value.
func appendIndexFirst(dst []byte, v canon.Value) []byte {
	switch v.Kind() {
	case '[':
		dst = append(dst, '[')
		for i, element := range v.Items() {
			dst = appendIndexFirst(comma(dst, i), element)
		}
		return append(dst, ']')
	case '{':
		type member struct {
			rank        uint64
			name, value canon.Value
		}
		var members []member
		for name, value := range v.Doc().Members() {
			rank := uint64(math.MaxUint32)
			if text := string(name.Raw()); isDecimal(text) {
				rank, _ = strconv.ParseUint(text, 10, 32) // too large a number gives MaxUint32, which is no index
			}
			members = append(members, member{rank, name, value})
		}
		slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.rank, b.rank) })
		dst = append(dst, '{')
		for i, m := range members {
			dst = appendIndexFirst(append(append(comma(dst, i), m.name...), ':'), m.value)
		}
		return append(dst, '}')
	}
	return append(dst, v...)
}

// comma comes before every element but the first.
func comma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}
