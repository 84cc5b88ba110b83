package source

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// inParallel calls work for each index below n, on all cores, until one call fails.
func inParallel(n int, work func(i int) error) error {
	return onWorkers(runtime.GOMAXPROCS(0), n, work)
}

// onWorkers keeps its goroutines from one index to the next, as a new one would
// have to grow its stack to the parser's depth again.
func onWorkers(workers, n int, work func(i int) error) error {
	var group errgroup.Group
	var taken atomic.Int64
	for range min(workers, n) {
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
				if err := work(i); err != nil {
					taken.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
