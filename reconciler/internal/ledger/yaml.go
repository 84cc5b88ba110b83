package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// encode writes a document as YAML, with its fields in the order of its type.
//
// A new version in a policy rewrites every file of the fleet in the commit that claims
// the first steps, and the YAML library would take ten times as long over that.
func encode[T any](document T) ([]byte, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	w := writer{rest: data, out: make([]byte, 0, len(data)+len(data)/4)}
	w.value(0)
	return w.out, w.err
}

// A writer turns JSON with no white space into block YAML.
type writer struct {
	rest, out []byte
	err       error
}

// value goes on from where the line stands, and indents its further lines.
func (w *writer) value(indent int) {
	if !w.atBlock() {
		w.out = append(append(w.out, w.scalar()...), '\n')
		return
	}
	isMap := w.take(1)[0] == '{'
	for {
		if isMap {
			w.key(indent)
		} else {
			w.out = append(w.out, "- "...)
		}
		if w.value(indent + 2); w.take(1)[0] != ',' {
			return
		}
		w.indent(indent)
	}
}

// longestKey is well within what YAML takes without a question mark.
const longestKey = 128

func (w *writer) key(indent int) {
	key := w.scalar()
	if len(key) > longestKey {
		w.out = append(w.out, "? "+key+"\n"...)
		w.indent(indent)
	} else {
		w.out = append(w.out, key...)
	}
	if w.out = append(w.out, w.take(1)...); w.atBlock() {
		w.out = append(w.out, '\n')
		w.indent(indent + 2)
	} else {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) indent(spaces int) {
	for range spaces {
		w.out = append(w.out, ' ')
	}
}

func (w *writer) take(n int) (taken []byte) {
	taken, w.rest = w.rest[:n], w.rest[n:]
	return taken
}

// atBlock reports whether a map or a list with something in it comes next.
func (w *writer) atBlock() bool {
	return (w.rest[0] == '{' && w.rest[1] != '}') || (w.rest[0] == '[' && w.rest[1] != ']')
}

func (w *writer) scalar() string {
	switch w.rest[0] {
	case '"':
		return quote(w.text())
	case '{', '[':
		return string(w.take(2))
	}
	if end := bytes.IndexAny(w.rest, ",]}"); end >= 0 {
		return string(w.take(end))
	}
	return string(w.take(len(w.rest)))
}

func (w *writer) text() string {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := w.take(end + 1)
	if !escaped {
		return string(quoted[1:end])
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		w.err = err
	}
	return text
}

var keywords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}

// quote leaves bare only text that every YAML reader takes for the same string.
func quote(text string) string {
	const longestKeyword = 5
	startsWithLetter := text != "" && text[0]|0x20 >= 'a' && text[0]|0x20 <= 'z'
	switch {
	case !startsWithLetter, strings.ContainsFunc(text, func(r rune) bool { return (r < ' ' || r > '~') && r != '→' }),
		len(text) <= longestKeyword && slices.Contains(keywords, strings.ToLower(text)):
		return strconv.Quote(text) // Go's escapes are all YAML's too.
	case strings.Contains(text, ": "), strings.Contains(text, " #"), strings.HasSuffix(text, ":"), strings.HasSuffix(text, " "):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return text
}

// decode reads YAML into a document. Fields that it does not know are skipped.
func decode[T any](data []byte, document *T) error {
	var quick T
	if written, ok := asWritten(data); ok && json.Unmarshal(written, &quick) == nil {
		*document = quick
		return nil
	}
	return decodeAny(data, document)
}

func decodeAny[T any](data []byte, document *T) error {
	var value any
	if err := yaml.Unmarshal(data, &value); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, document)
}
