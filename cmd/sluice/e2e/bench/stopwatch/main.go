//go:build e2e

// Stopwatch runs a command, and writes what it cost to a file: stopwatch FILE COMMAND...
//
// Linux charges a child with its parent's peak memory at the moment of the exec, so the
// benchmarks, which hold whole clouds, cannot measure a command that they start themselves.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	took, peakKiB := time.Since(began), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if err := os.WriteFile(os.Args[1], fmt.Appendln(nil, int64(took), int64(cpu), peakKiB), 0o644); err != nil {
		log.Fatal(err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}
