// Package typed turns decoded JSON into Go values as encoding/json would, without
// writing it out as text and reading that back, which takes several times as long.
package typed

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"
)

// Decode sets a zero value from decoded JSON with json.Number. Whatever is not a plain
// fit is left to encoding/json, so the outcome and the error are always that package's.
func Decode[T any](doc any, into *T) error {
	target := reflect.ValueOf(into).Elem()
	if fill(doc, target) {
		return nil
	}
	target.SetZero()
	return byText(doc, target)
}

func byText(value any, target reflect.Value) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, target.Addr().Interface())
}

// fill reports whether the value fitted.
func fill(value any, target reflect.Value) bool {
	if target.Kind() == reflect.Pointer && value != nil {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	layout := layoutOf(target.Type())
	if layout.readsItself {
		return byText(value, target) == nil
	}
	switch value := value.(type) {
	case string:
		if target.Kind() == reflect.String && utf8.ValidString(value) {
			target.SetString(value)
			return true
		}
	case json.Number:
		if n, err := value.Int64(); err == nil && target.CanInt() && !target.OverflowInt(n) {
			target.SetInt(n)
			return true
		}
	case []any:
		if target.Kind() == reflect.Slice {
			return fillSlice(value, target)
		}
	case map[string]any:
		if target.Kind() == reflect.Struct {
			return fillStruct(value, target, layout)
		}
		if target.Kind() == reflect.Map && target.Type().Key() == reflect.TypeFor[string]() {
			return fillMap(value, target)
		}
	}
	return byText(value, target) == nil
}

func fillSlice(items []any, target reflect.Value) bool {
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if !fill(item, target.Index(i)) {
			return false
		}
	}
	return true
}

func fillStruct(fields map[string]any, target reflect.Value, layout *layout) bool {
	for name, value := range fields {
		if index := layout.fields[name]; index == nil || !fill(value, target.FieldByIndex(index)) {
			return false
		}
	}
	return true
}

func fillMap(entries map[string]any, target reflect.Value) bool {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(entries)))
	key, entry := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
	for name, value := range entries {
		if entry.SetZero(); !utf8.ValidString(name) || !fill(value, entry) {
			return false
		}
		key.SetString(name)
		target.SetMapIndex(key, entry)
	}
	return true
}

// layout is what is slow to ask of a type.
type layout struct {
	readsItself bool
	// fields holds the index of each field that a tag names.
	fields map[string][]int
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	cached, _ := layouts.Load(t)
	if known, ok := cached.(*layout); ok {
		return known
	}
	pointer := reflect.PointerTo(t)
	l := &layout{
		readsItself: pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()),
		fields:      map[string][]int{},
	}
	if t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				l.fields[name] = field.Index
			}
		}
	}
	layouts.Store(t, l)
	return l
}
