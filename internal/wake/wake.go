// Package wake has the two ways in which a loop is woken.
package wake

import (
	"context"
	"time"
)

// Signal wakes the reader of c, which has room for one. It never waits.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// After waits for d, and reports false if ctx ends first.
func After(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
