//go:build e2e

package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/cmd/sluice/e2e/bed"
)

// A shell runs commands against a stopwatch, in the bed's environment, which reaches only loopback.
type shell struct {
	*bed.Sluice
	b         *testing.B
	stopwatch string
}

func newShell(b *testing.B, peers ...bed.Peer) *shell {
	return &shell{Sluice: bed.NewSluice(b, peers...), b: b, stopwatch: build(b, "stopwatch")}
}

// build compiles the program in a folder next to this file.
func build(b *testing.B, name string) string {
	path := filepath.Join(b.TempDir(), name)
	if out, err := exec.Command("go", "build", "-tags=e2e", "-ldflags=-w", "-o", path, "./"+name).CombinedOutput(); err != nil {
		b.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return path
}

// A run is what one command printed and cost.
type run struct {
	bed.Result
	took, cpu time.Duration
	peakMiB   float64
}

// time runs a program in a folder, with an empty home, and fails unless it exits with the code.
func (s *shell) time(code int, dir, program string, args ...string) run {
	s.b.Helper()
	home, err := os.MkdirTemp("", "sluice-bench-") // Plugins put sockets here, whose paths must be short.
	must(s.b, err)
	defer os.RemoveAll(home)
	var stdout, stderr strings.Builder
	costFile := filepath.Join(home, "cost")
	cmd := exec.Command(s.stopwatch, append([]string{costFile, program}, args...)...)
	cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + home, "TMPDIR=" + home}, s.Env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		s.b.Fatalf("%s %.200s: want exit code %d, got %v\n%.3000s\n%.3000s", program, strings.Join(args, " "), code, err, &stdout, &stderr)
	}
	r := run{Result: bed.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: code}}
	cost, err := os.ReadFile(costFile)
	must(s.b, err)
	_, err = fmt.Sscan(string(cost), &r.took, &r.cpu, &r.peakMiB)
	must(s.b, err)
	r.peakMiB /= 1024
	return r
}

func (s *shell) sluice(code int, dir string, args ...string) run {
	s.b.Helper()
	return s.time(code, dir, bed.Binary(s.b), args...)
}

// sideBySide takes turns between two commands, and returns the median run of each.
func sideBySide(turns int, first, second func() run) (run, run) {
	var firsts, seconds []run
	for range turns {
		firsts, seconds = append(firsts, first()), append(seconds, second())
	}
	return medianRun(firsts), medianRun(seconds)
}

func medianRun(runs []run) run {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.took, b.took) })
	return runs[len(runs)/2]
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func decode[T any](b *testing.B, text string) (document T) {
	b.Helper()
	must(b, json.Unmarshal([]byte(text), &document))
	return document
}

func expect[T comparable](b *testing.B, what string, got, want T) {
	b.Helper()
	if got != want {
		b.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// folder writes files into a new folder.
func folder(b *testing.B, files bed.Files) string {
	dir := b.TempDir()
	write(b, dir, files)
	return dir
}

func write(b *testing.B, dir string, files bed.Files) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(b, os.MkdirAll(filepath.Dir(path), 0o755))
		must(b, os.WriteFile(path, []byte(content), 0o644))
	}
}
