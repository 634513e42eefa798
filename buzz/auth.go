package buzz

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/sig"
)

// maxConditions bounds the text of an auth array's conditions, in bytes.
const maxConditions = 4096

// An auth is the array ["auth", owner, conditions, signature] that both systems use.
type auth struct{ owner, conditions, signature string }

func item(array canon.Value, index int) canon.Value {
	for i, value := range array.Items() {
		if i == index {
			return value
		}
	}
	return nil
}

func isAuth(v canon.Value) bool { return item(v, 0).Is("auth") }

// isOwnerAttestation tells Buzz's auth array, whose owner is a Nostr key, from Oracle's.
func isOwnerAttestation(doc canon.Doc) bool {
	return isAuth(doc.Value()) && len(item(doc.Value(), 1).Raw()) == 2*len(nostrKey{})
}

// isCapability recognises Oracle's auth array.
func isCapability(doc canon.Doc) bool { return isAuth(doc.Value()) && !isOwnerAttestation(doc) }

func parseAuth(v canon.Value) (auth, error) {
	var texts []string
	for i, value := range v.Items() {
		if value.Kind() != '"' || i == 4 {
			texts = nil
			break
		}
		texts = append(texts, value.Text())
	}
	if len(texts) != 4 || texts[0] != "auth" {
		return auth{}, errors.New(`it is not four strings: "auth", the owner, the conditions and the signature`)
	}
	return auth{texts[1], texts[2], texts[3]}, nil
}

// A clause is one condition. Its name ends with its operator, as in "expires<".
type clause struct{ name, value string }

func parseClauses(text string) ([]clause, error) {
	switch {
	case text == "":
		return nil, nil
	case len(text) > maxConditions:
		return nil, fmt.Errorf("the conditions are longer than %d bytes", maxConditions)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) }):
		return nil, errors.New("the conditions hold white space or a character that cannot be seen")
	}
	var clauses []clause
	for part := range strings.SplitSeq(text, "&") {
		cut := strings.IndexAny(part, "=<>") + 1
		if cut == 0 || cut == len(part) {
			return nil, fmt.Errorf("the condition %.40q lacks a name or a value", part)
		}
		clauses = append(clauses, clause{part[:cut], part[cut:]})
	}
	return clauses, nil
}

func (c clause) String() string { return c.name + c.value }

// number reads a value that has one spelling and fits 32 bits.
func (c clause) number() (int64, error) {
	n, err := strconv.ParseUint(c.value, 10, 32)
	if err != nil || !isDecimal(c.value) {
		return 0, fmt.Errorf("the condition %.40q needs a number from 0 to %d, without leading zeros; times are in seconds", c,
			uint32(math.MaxUint32))
	}
	return int64(n), nil
}

func isDecimal(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == "" && (text[0] != '0' || text == "0")
}

func decodeHex(dst []byte, text string) bool { return sig.DecodeHex(dst, []byte(text)) }
