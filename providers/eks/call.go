package eks

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"sluice/providers/internal/fault"
)

// cluster is one cluster in its scope, for the length of one provider call.
type cluster struct {
	*scope
	name string
	// sweep is set in Observe. A step's calls have none, and never queue behind a refresh.
	sweep *sweep
}

type operation[In, Out, Option any] = func(context.Context, *In, ...func(*Option)) (*Out, error)

// read makes a call that is harmless to repeat. Its error is a *fault.
func read[In, Out, Option any](ctx context.Context, c cluster, call operation[In, Out, Option], in *In) (*Out, error) {
	if c.sweep != nil {
		select {
		case c.slots <- struct{}{}:
			defer func() { <-c.slots }()
		case <-ctx.Done():
			return nil, explain(context.Cause(ctx))
		}
	}
	for attempt := 1; ; attempt++ {
		if c.sweep != nil && !sleep(ctx, c.pace.reserve()) {
			return nil, explain(context.Cause(ctx))
		}
		before := c.sweep.answered()
		out, cause := once(ctx, c, call, in)
		if cause == nil {
			c.sweep.answer()
			return out, nil
		}
		last := attempt >= c.attempts || cause.Kind == fault.Refused || cause.Kind == fault.Unavailable
		c.sweep.fail(cause, before, last)
		if last {
			return nil, cause
		}
		if !sleep(ctx, backoff(attempt)) {
			return nil, explain(context.Cause(ctx))
		}
	}
}

// write sends a change, once.
func write[In, Out, Option any](ctx context.Context, c cluster, call operation[In, Out, Option], in *In) (*Out, error) {
	if ctx.Err() != nil {
		return nil, explain(ctx.Err())
	}
	out, cause := once(ctx, c, call, in)
	switch {
	case cause == nil:
		return out, nil
	case cause.Kind == fault.Uncertain:
		return nil, unanswered{cause}
	}
	return nil, cause
}

// unanswered is a change that may have arrived.
type unanswered struct{ cause *fault.Error }

func (u unanswered) Error() string { return u.cause.Error() + "; the request may have arrived" }

func once[In, Out, Option any](ctx context.Context, c cluster, call operation[In, Out, Option], in *In) (*Out, *fault.Error) {
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := call(bounded, in)
	if err == nil {
		c.pace.accepted()
		return out, nil
	}
	if ctx.Err() != nil {
		return nil, explain(context.Cause(ctx))
	}
	cause := explain(err)
	if cause.Kind == fault.Throttled {
		c.pace.throttled()
	}
	if cache, ok := c.credentials.(*aws.CredentialsCache); ok && expired(cause.Reason) {
		cache.Invalidate()
	}
	return nil, cause
}

func backoff(attempt int) time.Duration {
	longest := 200 * time.Millisecond << min(attempt, 5)
	return longest/2 + rand.N(longest/2)
}

// sleep reports whether ctx outlasted the wait.
func sleep(ctx context.Context, wait time.Duration) bool {
	if wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// pages follows a list's tokens. A page returns the next token.
func pages(page func(token *string) (*string, error)) error {
	seen := map[string]bool{}
	for token := (*string)(nil); ; {
		next, err := page(token)
		if err != nil || aws.ToString(next) == "" {
			return err
		}
		if seen[*next] {
			return incomplete()
		}
		seen[*next], token = true, next
	}
}

// each runs do for every item, side by side. It returns the first item's error
// rather than the earliest, so that the same faults give the same message.
func each[Item, Result any](items []Item, do func(Item) (Result, error)) ([]Result, error) {
	results, errs := make([]Result, len(items)), make([]error, len(items))
	var (
		workers sync.WaitGroup
		next    atomic.Int64
	)
	for range min(len(items), concurrency) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i], errs[i] = do(items[i])
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

// sweep ends a refresh once its whole scope has stopped answering, so that a
// thousand clusters do not each wait out the same fault. Nil does nothing.
type sweep struct {
	stop     context.CancelCauseFunc
	answers  atomic.Int64
	failures atomic.Int64 // Reads given up on since the last answer.
}

func (s *sweep) answered() int64 {
	if s == nil {
		return 0
	}
	return s.answers.Load()
}

func (s *sweep) answer() {
	if s != nil {
		s.answers.Add(1)
		s.failures.Store(0)
	}
}

func (s *sweep) fail(cause *fault.Error, answersBefore int64, last bool) {
	switch {
	case s == nil:
	case cause.Kind == fault.Refused:
		s.answer()
	case cause.Reason == fault.Timeout && s.answered() == answersBefore, last && s.failures.Add(1) >= concurrency:
		s.stop(cause)
	}
}
