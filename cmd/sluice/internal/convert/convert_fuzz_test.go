package convert

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"sluice/schema"
	"sluice/schema/document"
)

// FuzzFiles wants errors or manifests. A manifest only observes, has a file of its own,
// and is valid unless the report asks for something.
func FuzzFiles(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files[:len(archive.Files)-1] {
			f.Add(string(file.Data))
		}
	}
	f.Add(eksConfig)
	f.Fuzz(func(t *testing.T, text string) {
		report := convertText(text, Options{UserData: true})
		if again := convertText(text, Options{UserData: true}); !reflect.DeepEqual(report, again) {
			t.Fatalf("two runs differ:\n%s\n%s", transcript(report), transcript(again))
		}
		if len(report.Errors) > 0 && len(report.Manifests) > 0 {
			t.Fatalf("manifests come with errors:\n%s", transcript(report))
		}
		files := map[string]bool{}
		for _, m := range report.Manifests {
			if files[m.File] || !filepath.IsLocal(m.File) || strings.Contains(m.File, "/") {
				t.Fatalf("%q is no file of its own", m.File)
			}
			files[m.File] = true
			checkManifest(t, m, len(report.Missing) == 0)
		}
	})
}

func checkManifest(t *testing.T, m schema.MigratedManifest, complete bool) {
	parsed, problem := document.Parse(m.File, []byte(m.YAML))
	if problem != nil || len(parsed.Documents) != 1 || len(parsed.Documents[0].Faults) > 0 {
		t.Fatalf("this is not one clean document (%v):\n%s", problem, m.YAML)
	}
	root := parsed.Documents[0].Root
	if m.Kind == schema.KindCluster && root.Get("spec", "mode").Scalar() != string(schema.ModeObserve) {
		t.Fatalf("this does not only observe:\n%s", m.YAML)
	}
	for _, fault := range schema.Validate(m.Kind, root.Decoded()) {
		if complete && !fault.Warning {
			t.Fatalf("the report asks for nothing, but %s: %s in\n%s", fault.Path, fault.Message, m.YAML)
		}
	}
}
