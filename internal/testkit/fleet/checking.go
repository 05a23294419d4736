package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Until tries done ten times a second, and fails if it is not true within limit.
func Until(ctx context.Context, limit time.Duration, what string, done func() bool) error {
	for giveUp := time.Now().Add(limit); !done(); time.Sleep(100 * time.Millisecond) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if time.Now().After(giveUp) {
			return fmt.Errorf("gave up after %v of waiting until %s", limit, what)
		}
	}
	return nil
}

// FirstFew joins as many failures as are worth reading, and counts the rest.
func FirstFew(failures []error) error {
	const most = 10
	if len(failures) > most {
		failures = append(failures[:most:most], fmt.Errorf("and %d more", len(failures)-most))
	}
	return errors.Join(failures...)
}
