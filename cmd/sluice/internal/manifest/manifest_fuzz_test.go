package manifest

import (
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"sluice/schema"
	"sluice/schema/document"
)

func FuzzName(f *testing.F) {
	for _, seed := range []string{"prod", "Zürich_1", "..-", "東京", strings.Repeat("a.", 120)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name := Name(text); len(validation.IsDNS1123Subdomain(name)) > 0 || Name(name) != name {
			t.Fatalf("%q gives %q, and that %q", text, name, Name(name))
		}
	})
}

// FuzzYAML wants any text that a cloud or a file has to read back as it was.
func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"no", "1.30", " a\n b", "a\n\n", "a: #b", "<<", "\u2028", "\t", "", "\x00", "\x7f", "\ufeffa", "a\ufeff\nb", "\u00a0a", "a:\u00a0b\nc", "a\r\nb", "a\n\tb",
		"a \nb", "a\n ", "a\n---\nb", "a\n```\n", "\u0085", "\u0080", "\ufffe", "\ufffd", "😀\n", "!a", "*a", "- a", "? a", "a\n#b", "\u00a0\n", "${A}", "a\n\t",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("files and replies are decoded before this")
		}
		written, err := YAML(schema.Cluster{Spec: schema.ClusterSpec{Tags: map[string]string{"key": text}}}, nil)
		if err != nil {
			t.Fatal(err)
		}
		parsed, problem := document.Parse("cluster.yaml", written)
		if problem != nil || parsed.Documents[0].Root.Get("spec", "tags", "key").Scalar() != text {
			t.Fatalf("%q does not read back (%v) from\n%s", text, problem, written)
		}
	})
}
