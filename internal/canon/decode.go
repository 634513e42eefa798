package canon

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
)

// Unmarshal is [json.Unmarshal] with errors that name the member at fault and no Go type.
// The library's own wording changes from one process to the next, which a verdict's must not.
func Unmarshal(text []byte, into any, options ...json.Options) error {
	err := json.Unmarshal(text, into, options...)
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	where := strings.TrimPrefix(string(semantic.JSONPointer), "/")
	switch {
	case where != "" && semantic.Err != nil:
		return fmt.Errorf("%.80s: %w", where, semantic.Err)
	case where != "":
		return fmt.Errorf("%.80s has the wrong type", where)
	case semantic.Err != nil:
		return semantic.Err
	case semantic.GoType != nil && semantic.GoType.Kind() == reflect.Struct:
		return errors.New("it is not a JSON object")
	}
	return errors.New("it has the wrong type")
}
