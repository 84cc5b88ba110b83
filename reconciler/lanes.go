package reconciler

import "sync"

// lanes bound how many jobs of one kind call a cloud at once.
type lanes map[[2]string]lane

type lane chan struct{}

func (all lanes) get(key [2]string, width int) lane {
	if all[key] == nil {
		all[key] = make(lane, width)
	}
	return all[key]
}

func (l lane) enter() (leave func()) {
	l <- struct{}{}
	return func() { <-l }
}

// inParallel calls do for each item, at most width at once, and waits for them all.
func inParallel[T any](items []T, width int, do func(T)) {
	var all sync.WaitGroup
	places := make(lane, width)
	for _, item := range items {
		leave := places.enter()
		all.Go(func() {
			defer leave()
			do(item)
		})
	}
	all.Wait()
}
