//go:build e2e

// Package bench measures the built binary on Linux. docs/performance.md has the method and the figures.
//
// A wrong answer from either side fails a row. A missed target does not: the table says so.
package bench

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"sluice/cmd/sluice/e2e/bed"
)

var rows = []struct {
	name string
	run  func(*testing.B) []line
}{
	{"webhook", webhookOnGit},
	{"gitea", webhookOnGitea},
	{"growth", growth},
	{"kubeconform", validateAgainstKubeconform},
	{"sdk", driftAgainstSDK},
	{"tofu", driftAgainstTofu},
	{"history", history},
	{"nodes", idleGap},
	{"limits", limits},
	{"daemon", daemonAtRest},
	{"page", pageInChromium},
}

// A line of the table holds some work against its target.
type line struct {
	work, figures, target string
	met                   bool
}

var table strings.Builder

func BenchmarkRow(b *testing.B) {
	for _, row := range rows {
		b.Run(row.name, func(b *testing.B) {
			debug.FreeOSMemory() // The last row's clouds are not to be collected on this one's time.
			for _, l := range row.run(b) {
				verdict := "met"
				if !l.met {
					verdict = "**missed**"
				}
				b.Logf("%s: %s: %s", l.work, l.figures, verdict)
				fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", row.name, l.work, l.figures, l.target, verdict)
			}
		})
	}
}

func TestMain(m *testing.M) {
	code := bed.Main(m)
	if table.Len() > 0 {
		fmt.Printf("\n| Row | Work | Measured | Target | |\n|---|---|---|---|---|\n%s\nHardware: %s.\n\n", &table, hardware())
	}
	os.Exit(code)
}

func hardware() string {
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s/%s, %s", runtime.NumCPU(), procField("cpuinfo", "model name"),
		procMiB("meminfo", "MemTotal")/1024, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file) // What cannot be read has no such field.
	if found := regexp.MustCompile(`(?m)^` + name + `\s*:\s*(.*)$`).FindSubmatch(text); found != nil {
		return string(found[1])
	}
	return "an unknown kind"
}

func procMiB(file, name string) float64 {
	var kib float64
	if _, err := fmt.Sscanf(procField(file, name), "%f kB", &kib); err != nil {
		panic(fmt.Sprintf("the benchmarks need Linux, for %s in /proc/%s", name, file))
	}
	return kib / 1024
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
