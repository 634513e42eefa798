package receipt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/chit/chit/internal/canon"
	"github.com/chit/chit/internal/must"
)

// encode.go lists each member by hand. Here every field gets a value of its own, by
// reflection, so a field that is added to a struct and not to its encoder fails the test.
func TestTheEncodersWriteEveryField(t *testing.T) {
	for _, r := range []interface{ unsigned() []byte }{new(Execution), new(Invocation)} {
		count := 0
		fillFields(t, reflect.ValueOf(r).Elem(), &count)
		want := must.Get(canon.Marshal(r)).Value()
		got := must.Get(canon.Parse(r.unsigned())).AppendWithout(nil, "suite", "signature")
		if !bytes.Equal(got, want) {
			t.Errorf("%T is signed as\n%s\nbut holds\n%s", r, got, want)
		}
	}
}

func fillFields(t *testing.T, v reflect.Value, count *int) {
	*count++
	switch {
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(fmt.Appendf(nil, `{"n":%d}`, *count))
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("text ", *count))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*count))
	case v.CanUint():
		v.SetUint(uint64(*count))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillFields(t, v.Elem(), count)
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fillFields(t, v.Index(i), count)
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			// These two have no member of their own: the prompt gives a hash, and Extra is spread out.
			if field.Name == "Prompt" || field.Name == "Extra" {
				continue
			}
			if field.Tag.Get("json") == "-" {
				t.Errorf("%s is left out of the JSON, so nothing here shows that it is signed", field.Name)
			}
			fillFields(t, value, count)
		}
	default:
		t.Fatalf("this test cannot fill a %s yet", v.Type())
	}
}
