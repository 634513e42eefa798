package redact_test

import (
	"fmt"

	"github.com/chit/chit/governance/redact"
)

func Example() {
	clean, found := redact.JSON([]byte(`{"user":"ann","password":"open sesame"}`), redact.All)
	fmt.Println(string(clean), found)
	// Output: {"user":"ann","password":"[REDACTED:PASSWORD]"} true
}
