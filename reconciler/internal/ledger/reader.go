package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// asWritten returns the JSON that the writer made a file from. It reports false for
// any other YAML, which only the library can read, several times more slowly.
func asWritten(data []byte) ([]byte, bool) {
	if at := bytes.LastIndex(data, []byte("\n"+sealPrefix)); at >= 0 && intact(data) {
		data = data[:at+1]
	}
	r := reader{rest: string(data), out: make([]byte, 0, len(data))}
	var compact bytes.Buffer // The writer takes no white space, and someone may have typed "{ }".
	if r.value(0); r.rest != "" || json.Compact(&compact, r.out) != nil {
		return nil, false
	}
	// The reader only guesses. It was right if the writer gives the file back.
	w := writer{rest: compact.Bytes(), out: make([]byte, 0, len(data))}
	w.value(0)
	return r.out, w.err == nil && bytes.Equal(w.out, data)
}

// A reader undoes the writer.
type reader struct {
	rest string
	out  []byte
}

func (r *reader) value(indent int) {
	const deepest = 200
	if indent > deepest {
		return
	}
	if r.skip("- ") {
		for separator := byte('['); separator == '[' || (r.skipIndent(indent) && r.skip("- ")); separator = ',' {
			r.out = append(r.out, separator)
			r.value(indent + 2)
		}
		r.out = append(r.out, ']')
		return
	}
	start := len(r.out)
	if r.scalar(); !r.skip(":") {
		r.skip("\n")
		return
	}
	r.out = slices.Insert(r.out, start, '{')
	for {
		if r.out = append(r.out, ':'); !r.skip(" ") && r.skip("\n") {
			r.skipIndent(indent + 2)
		}
		if r.value(indent + 2); !r.skipIndent(indent) {
			break
		}
		r.out = append(r.out, ',')
		if r.scalar(); !r.skip(":") {
			break
		}
	}
	r.out = append(r.out, '}')
}

func (r *reader) skip(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// skipIndent enters a line that is indented by just so much.
func (r *reader) skipIndent(indent int) bool {
	text := strings.TrimLeft(r.rest, " ")
	if text == "" || len(r.rest)-len(text) != indent {
		return false
	}
	r.rest = text
	return true
}

func (r *reader) scalar() {
	line, _, _ := strings.Cut(r.rest, "\n")
	written, _, _ := strings.Cut(line, ": ")
	written = strings.TrimSuffix(written, ":")
	switch {
	case strings.HasPrefix(line, `"`):
		written, _ = strconv.QuotedPrefix(line)
		text, _ := strconv.Unquote(written)
		r.text(text)
	case len(line) > 1 && line[0] == '\'' && line[len(line)-1] == '\'':
		written = line
		r.text(strings.ReplaceAll(line[1:len(line)-1], "''", "'"))
	case written == "" || written[0]|0x20 < 'a' || written[0]|0x20 > 'z' || written == "true" || written == "false" || written == "null":
		r.out = append(r.out, written...)
	default:
		r.text(written)
	}
	r.rest = r.rest[len(written):]
}

func (r *reader) text(text string) {
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`"\<>&`, c) }) {
		quoted, _ := json.Marshal(text) // A string always can be.
		r.out = append(r.out, quoted...)
		return
	}
	r.out = append(append(append(r.out, '"'), text...), '"')
}
