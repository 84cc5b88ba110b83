package ledger

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
	oldyaml "sigs.k8s.io/yaml"
)

func TestEncodeLaysOutBlocks(t *testing.T) {
	got, err := encode(map[string]any{
		"a": []any{map[string]any{"b": 1, "c": []any{"1.30", []any{true, nil}}}, "no"},
		"d": map[string]any{}, "e": []any{}, "f": "it's: late", "g": "one → two",
	})
	const want = `a:
  - b: 1
    c:
      - "1.30"
      - - true
        - null
  - "no"
d: {}
e: []
f: 'it''s: late'
g: one → two
`
	if err != nil || string(got) != want {
		t.Errorf("got %v and:\n%s", err, got)
	}
	if written, ok := asWritten(seal(got)); !ok {
		t.Errorf("the reader left it to the library, after %s", written)
	}
}

func TestAFileThatSomeoneHasLaidOutOtherwiseIsStillRead(t *testing.T) {
	for text, want := range map[string]string{
		"a: { }\n":         `{"a":{}}`,
		"a: {\t}\n":        `{"a":{}}`,
		"a: [ ]\n":         `{"a":[]}`,
		"a: [ \"b,]\" ]\n": `{"a":["b,]"]}`,
		"a: [ [], {} ]\n":  `{"a":[[],{}]}`,
		"a: [{}, {} ]\n":   `{"a":[{},{}]}`,
		"a: {}\r\n":        `{"a":{}}`,
	} {
		var got json.RawMessage
		if err := decode([]byte(text), &got); err != nil || string(got) != want {
			t.Errorf("%q was read as %s, with %v", text, got, err)
		}
	}
}

func anyDocument(t *rapid.T, depth int) any {
	pieces := rapid.SampledFrom([]string{
		"a", "Null", "yes", "1", "e3", ".inf", "~", " ", ":", "#", "'", `"`, `\`, "-", "?", "<<", "{", "]", ",", "\n", "\t", "\x00", "\x7f",
		"→", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "😀", "2026-12-01", strings.Repeat("k", 1100),
	})
	text := func() string { return strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "text"), "") }
	items, fields := []any{}, map[string]any{}
	switch kind := rapid.IntRange(0, min(2, depth)).Draw(t, "kind"); kind {
	case 0:
		return rapid.SampledFrom([]any{text(), text(), text(), true, nil, -1.5}).Draw(t, "scalar")
	case 1:
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			items = append(items, anyDocument(t, depth-1))
		}
		return items
	}
	for range rapid.IntRange(0, 3).Draw(t, "fields") {
		fields[text()] = anyDocument(t, depth-1)
	}
	return fields
}

func TestWhatIsEncodedReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := map[string]any{"a": anyDocument(t, 5), "b": anyDocument(t, 5)}
		data, err := encode(document)
		if err != nil {
			t.Fatal(err)
		}
		var ours, theirs any
		if err := decode(data, &ours); err != nil || !reflect.DeepEqual(ours, document) {
			t.Fatalf("read %#v and %v from:\n%s", ours, err, data)
		}
		if err := oldyaml.Unmarshal(data, &theirs); err != nil || !reflect.DeepEqual(theirs, document) {
			t.Fatalf("YAML 1.1 reads %#v and %v from:\n%s", theirs, err, data)
		}
	})
}
