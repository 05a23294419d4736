package realtime

import (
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

func (p *presence) wait(ctx context.Context) error {
	p.mu.Lock()
	back := p.back
	p.mu.Unlock()
	if back != nil {
		select {
		case <-back:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
