package client

import (
	"sync"
	"time"

	"github.com/sayso-voice/sayso/media"
)

// jitter is how late sound may come and still join what came before.
const jitter = 100 * time.Millisecond

// tape records what a loudspeaker would play, silences included.
type tape struct {
	start time.Time

	mu  sync.Mutex
	pcm []int16
}

func (t *tape) now() int { return media.Samples(time.Since(t.start), Rate) }

func (t *tape) add(pcm []int16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if gap := t.now() - len(t.pcm); gap > media.Samples(jitter, Rate) || len(t.pcm) == 0 {
		t.pcm = append(t.pcm, make([]int16, gap)...)
	}
	t.pcm = append(t.pcm, pcm...)
}

// flush drops what has come but is not yet due.
func (t *tape) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pcm = t.pcm[:min(len(t.pcm), t.now())]
}

// finish returns the recording up to now.
func (t *tape) finish() media.Clip {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := t.now()
	return media.Clip{Rate: Rate, PCM: append(t.pcm, make([]int16, max(0, end-len(t.pcm)))...)[:end]}
}
