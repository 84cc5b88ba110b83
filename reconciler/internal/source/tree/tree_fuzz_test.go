package tree

import (
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"
)

var root = File{Name: ".", Entry: Entry{".", fs.ModeDir}}

func repository() fstest.MapFS {
	return fstest.MapFS{"a.yaml": {}, "charts/t.yaml": {}, "fleet/b.json": {}, "fleet/old/c.yml": {}, "fleet/notes.txt": {}}
}

func names(t *testing.T, fsys fs.FS) (found []string) {
	t.Helper()
	listing, err := New(fsys).List(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range listing.Files {
		found = append(found, file.Name)
	}
	return found
}

// FuzzIgnore wants a .sluiceignore only ever to hide files, and only below its own folder.
func FuzzIgnore(f *testing.F) {
	for _, seed := range []string{"old/\r\n*.json\r\n!b.json", "\ufeff**/c.yml", "/", "!", "../a.yaml", "[", "**", "\\#a \\ ", "\xff\xfe*\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, patterns []byte) {
		fsys := repository()
		all := names(t, fsys)
		fsys["fleet/"+ignoreFile] = &fstest.MapFile{Data: patterns}
		found := names(t, fsys)
		if len(found) < 2 || !slices.Equal(found[:2], all[:2]) || slices.ContainsFunc(found, func(name string) bool { return !slices.Contains(all, name) }) {
			t.Errorf("%q leaves %q of %q", patterns, found, all)
		}
	})
}

// FuzzResolve wants any path, through any link, to be refused or to end at something inside.
func FuzzResolve(f *testing.F) {
	f.Add("fleet/link/t.yaml", "../charts")
	f.Add("fleet/link", "link")
	f.Add("fleet/link/..", "..")
	f.Add("./fleet//link", "/etc")
	f.Fuzz(func(t *testing.T, name, target string) {
		fsys := repository()
		fsys["fleet/link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
		entry, err := New(fsys).Resolve(name)
		if _, refused := Refused(err); refused {
			return
		}
		info, statErr := fsys.Lstat(entry.Path)
		if err != nil || statErr != nil || info.Mode().Type() != entry.Type || entry.Type&fs.ModeSymlink != 0 {
			t.Errorf("%q, with a link to %q, is %+v: %v, %v", name, target, entry, err, statErr)
		}
	})
}
