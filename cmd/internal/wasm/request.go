//go:build js && wasm

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall/js"
	"testing/fstest"
	"time"

	"github.com/chit/chit"
	"github.com/chit/chit/internal/keyfile"
	"github.com/chit/chit/internal/printable"
	"github.com/chit/chit/internal/split"
)

// A request is what JavaScript asked to have checked.
type request struct {
	files   fstest.MapFS
	paths   []string // the files and folders at the top, as a command line would name them
	options chit.Options
}

var errEmpty = errors.New("it is empty; give it a value or leave it out")

// newRequest reads files, which are {path, content} with bytes for content.
func newRequest(files, options js.Value) (*request, error) {
	r := &request{files: fstest.MapFS{}, options: chit.Options{ClockSkew: time.Minute, Explain: true}}
	for i := range files.Length() {
		name := files.Index(i).Get("path").String()
		switch {
		case !fs.ValidPath(name) || name == ".":
			return nil, fmt.Errorf("%s is not a relative path such as folder/receipt.json", printable.Clip(name, maxText))
		case r.files[name] != nil:
			return nil, fmt.Errorf("two files are named %s; rename one", printable.Clip(name, maxText))
		}
		r.files[name] = &fstest.MapFile{Data: copyBytes(files.Index(i).Get("content"))}
	}
	top := map[string]bool{}
	for name := range r.files {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if r.files[folder] != nil {
				return nil, fmt.Errorf("%s is both a file and a folder; rename one", printable.Clip(folder, maxText))
			}
		}
		first, _, _ := strings.Cut(name, "/")
		top[first] = true
	}
	r.paths = slices.Sorted(maps.Keys(top))
	return r, r.readOptions(options)
}

func copyBytes(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

// readOptions refuses an option that it does not know or that is empty, since either would drop a check.
func (r *request) readOptions(given js.Value) error {
	o := &r.options
	var keyFiles, subjects [][]byte
	fields := map[string]any{
		"keys": &o.Keys, "keyFiles": &keyFiles, "signer": &o.Signer, "identities": &o.Identities, "guardians": &o.Guardians,
		"expect": &o.Expect, "at": &o.At, "strict": &o.Strict, "expectVerdict": &o.Verdict,
		"grant": &o.Grant, "revocations": &o.Revocations, "subjects": &subjects, "audience": &o.Audience,
		"head": &o.Head, "checkpoint": &o.Checkpoint, "witnesses": &o.Witnesses, "fleet": &o.Fleet,
	}
	names := js.Global().Get("Object").Call("keys", given)
	for i := range names.Length() {
		name := names.Index(i).String()
		field, known := fields[name]
		if !known {
			return fmt.Errorf("there is no option %q; the options are %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := readOption(field, given.Get(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, text := range keyFiles {
		keys, err := keyfile.Parse(text, "")
		if err != nil {
			return fmt.Errorf("key file %d: %w", i+1, err)
		}
		o.Keys = append(o.Keys, keys...)
	}
	if subjects != nil {
		o.Subject = bytes.Join(subjects, []byte("\n"))
	}
	return nil
}

func readOption(field any, value js.Value) (err error) {
	if value.IsUndefined() || value.IsNull() {
		return errEmpty
	}
	switch field := field.(type) {
	case *string:
		*field, err = readString(value)
	case *[]byte:
		*field, err = readFile(value)
	case *[]string:
		*field, err = readList(value, readString)
	case *[][]byte:
		*field, err = readList(value, readFile)
	case *bool:
		if value.Type() != js.TypeBoolean {
			return errors.New("it must be true or false")
		}
		*field = value.Bool()
	case *time.Time:
		if !is(value, "Date") || value.Call("getTime").IsNaN() {
			return errors.New("it must be a valid Date")
		}
		*field = time.UnixMilli(int64(value.Call("getTime").Float()))
	}
	return err
}

func is(value js.Value, class string) bool { return value.InstanceOf(js.Global().Get(class)) }

func readString(value js.Value) (string, error) {
	switch {
	case value.Type() != js.TypeString:
		return "", errors.New("it must be a string")
	case value.String() == "":
		return "", errEmpty
	}
	return value.String(), nil
}

// readFile takes a file's content as text or bytes, and decodes it as the command line does.
func readFile(value js.Value) ([]byte, error) {
	var data []byte
	switch {
	case value.Type() == js.TypeString:
		data = []byte(value.String())
	case is(value, "Uint8Array"):
		data = copyBytes(value)
	default:
		return nil, errors.New("it must be a file's content, as a string or a Uint8Array")
	}
	text, err := split.ReadText(bytes.NewReader(data))
	if err == nil && len(text) == 0 {
		return nil, errEmpty
	}
	return text, err
}

func readList[T any](value js.Value, read func(js.Value) (T, error)) ([]T, error) {
	switch {
	case !is(value, "Array"):
		return nil, errors.New("it must be an array")
	case value.Length() == 0:
		return nil, errEmpty
	}
	list := make([]T, value.Length())
	for i := range list {
		item, err := read(value.Index(i))
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		list[i] = item
	}
	return list, nil
}
