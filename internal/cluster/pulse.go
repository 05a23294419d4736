package cluster

import (
	"fmt"
	"maps"
	"time"

	"github.com/sayso-voice/sayso/internal/wake"
)

// Redis promises no delivery, so each node sends a pulse through it with every
// beat, saying how many of its signals were lost. A node polls the database
// whenever it may have missed something: it has not heard a peer's pulse, a
// peer's count has changed, a peer has gone, or the database has just come back.
const (
	pulseTopic = "pulse"
	// missedPulses is how many beats may pass before a peer counts as unheard.
	missedPulses = 2
	// A commit whose answer was lost wakes nobody, so even a healthy node polls once in this many beats.
	safetyPoll = 30
)

func (n *Node) pulse() {
	if n.Several() {
		n.bus.Publish(pulseTopic, fmt.Append(nil, n.ID(), " ", n.relay.Lost()))
	}
}

func (n *Node) watchPulses() {
	const backlog = 1024
	pulses := n.bus.Subscribe(backlog, pulseTopic)
	defer pulses.Close()
	poll := make(chan struct{}, 1)
	defer close(poll)
	n.work.Go(func() {
		for range poll {
			n.bus.Poll(n.ctx)
		}
	})
	type heard struct {
		lost uint64
		beat int
	}
	last := map[string]heard{}
	tick := time.NewTicker(n.timing.Beat)
	defer tick.Stop()
	for beat, doubt := 0, false; ; {
		select {
		case pulse := <-pulses.Live:
			id, now := "", heard{beat: beat}
			if _, err := fmt.Sscan(string(pulse), &id, &now.lost); err == nil && id != n.ID() {
				doubt = doubt || now.lost != last[id].lost
				last[id] = now
			}
		case <-tick.C:
			beat++
			known := len(last)
			maps.DeleteFunc(last, func(id string, _ heard) bool { return n.peers.get(id) == nil })
			doubt = doubt || len(last) < known || beat%safetyPoll == 0 || !n.InTouch()
			for _, p := range n.peers.list() {
				before := last[p.id]
				doubt = doubt || beat-before.beat > missedPulses
				last[p.id] = before // so that its going is noticed even if it was never heard
			}
			if doubt && n.InTouch() {
				doubt = false
				wake.Signal(poll)
			}
		case <-n.ctx.Done():
			return
		}
	}
}
