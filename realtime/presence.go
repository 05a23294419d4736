package realtime

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// resumeGrace is how long a dropped connection is not yet a hang-up.
const resumeGrace = 10 * time.Second

// presence is whether the learner who asked is connected. While they are not, no
// tool is sent. The loop sets it, and tool calls wait on it. The zero value is "here".
type presence struct {
	giveUpAt time.Time // owned by the loop; zero while here

	mu   sync.Mutex
	back chan struct{} // nil while here
	// confirm, if set, has the last word on whether a tool may be sent.
	confirm func(context.Context) error
}

func (p *presence) set(here bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case here && p.back != nil:
		close(p.back)
		p.back, p.giveUpAt = nil, time.Time{}
	case !here && p.back == nil:
		p.back, p.giveUpAt = make(chan struct{}), time.Now().Add(resumeGrace)
	}
}

func (p *presence) confirmWith(confirm func(context.Context) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirm = confirm
}

func (p *presence) wait(ctx context.Context) error {
	p.mu.Lock()
	back, confirm := p.back, p.confirm
	p.mu.Unlock()
	if back != nil {
		select {
		case <-back:
		case <-ctx.Done():
		}
	}
	var objection error
	if confirm != nil && ctx.Err() == nil {
		objection = confirm(ctx)
	}
	return cmp.Or(context.Cause(ctx), objection)
}
