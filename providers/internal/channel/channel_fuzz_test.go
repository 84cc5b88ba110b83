package channel

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

// FuzzLocation wants an answer to be fit for a tag and a label, and to come from the redirect.
func FuzzLocation(f *testing.F) {
	f.Add("https://forge.test/tag/v1.33.5%2Bk3s1/?a=b")
	f.Add("../v1;rm")
	f.Add("/" + strings.Repeat("1", 64))
	f.Fuzz(func(t *testing.T, location string) {
		s := &server{status: http.StatusFound, location: location}
		got, err := New(&http.Client{Transport: s}, nil).Resolve(t.Context(), stable)
		if s.asked != 1 {
			t.Errorf("%q led to %d requests", location, s.asked)
		}
		if err != nil {
			return
		}
		if got == "" || len(validation.IsValidLabelValue(strings.ReplaceAll(got, "+", "-"))) > 0 || !strings.Contains(location, got) && !strings.Contains(location, "%") {
			t.Errorf("%q gives %q", location, got)
		}
	})
}
