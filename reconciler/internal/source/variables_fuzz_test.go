package source

import (
	"strings"
	"testing"
)

// FuzzSubstitute wants any text to be filled in or refused, and a value to arrive as it is.
func FuzzSubstitute(f *testing.F) {
	for _, seed := range []string{"${A}", "$${A} $$", "${B:-${A}}", "${A#v}", "${A:2:-9}", "${A/1/2}", "${#A}", "${A^^}", "${", "plain"} {
		f.Add(seed, "v1.2")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		variables := map[string]string{"A": value}
		if filled, err := substitute(text, variables); err != nil && filled != "" {
			t.Errorf("%q gives both %q and %v", text, filled, err)
		}
		if filled, err := substitute("<${A}>", variables); err != nil || filled != "<"+value+">" {
			t.Errorf("the value %q arrives as %q, %v", value, filled, err)
		}
		// The library takes NUL for the end, and a backslash for an escape.
		if filled, err := substitute(text, variables); !strings.ContainsAny(text, "$\\\x00") && (err != nil || filled != text) {
			t.Errorf("%q has no variable, and gives %q, %v", text, filled, err)
		}
	})
}
