package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/pion/rtp"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const (
	// Speech starts warmUp before the window, and what has not come by drainTime after it is lost.
	warmUp    = 2 * time.Second
	drainTime = time.Second
	// longestWindow stays inside the server's limit on a call with no recognised speech.
	longestWindow = 4 * time.Minute
)

type loadResult struct {
	cpu, idleMiB, callMiB float64
	up, down              []time.Duration
	lostUp, lostDown      int
}

// meter times one call's frames. The caller and the emulator share a process, and so a clock.
type meter struct {
	numbers map[fingerprint]int
	total   int // frames each way

	mu          sync.Mutex
	sent        []time.Time // by the caller, by frame
	replyStart  time.Time   // when the emulator sent its first frame
	up, down    []time.Duration
	gotUp       int
	gotDown     int // samples
	firstPacket uint16
}

const warmUpFrames = int(warmUp / media.FrameTime)

func (m *meter) sending() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent = append(m.sent, time.Now())
}

// tap counts only frames that reach the provider as they were sent.
func (m *meter) tap(pcm []int16, _ int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; len(pcm) >= frameSize; pcm = pcm[frameSize:] {
		if i, ok := m.numbers[fingerprintOf(pcm)]; ok && i < len(m.sent) {
			if m.gotUp++; i >= warmUpFrames {
				m.up = append(m.up, time.Since(m.sent[i]))
			}
		}
	}
}

func (m *meter) replying() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replyStart = time.Now()
}

func (m *meter) hear(pcm []int16, _ bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.arrived(m.gotDown/frameSize, len(pcm))
}

func (m *meter) packet(p *rtp.Packet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gotDown == 0 {
		m.firstPacket = p.SequenceNumber
	}
	m.arrived(int(p.SequenceNumber-m.firstPacket), frameSize)
}

// arrived times frame i from when the emulator was due to send it.
func (m *meter) arrived(i, samples int) {
	if i >= m.total {
		return
	}
	if m.gotDown += samples; i >= warmUpFrames {
		m.down = append(m.down, time.Since(m.replyStart)-time.Duration(i)*media.FrameTime)
	}
}

func (m *meter) addTo(r *loadResult) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r.up, r.down = append(r.up, m.up...), append(r.down, m.down...)
	r.lostUp += m.total - m.gotUp
	r.lostDown += m.total - m.gotDown/frameSize
}

// collectSeldom has this process make few garbage collections, each of which takes both cores from the server.
func collectSeldom() (restore func()) {
	before := debug.SetGCPercent(800)
	return func() { debug.SetGCPercent(before) }
}

// measureLoad holds calls in which both sides talk without a pause.
func measureLoad(ctx context.Context, start starter, transport string, calls int, window time.Duration) (r loadResult, err error) {
	defer collectSeldom()()
	sound := speech((warmUp + window).Truncate(media.FrameTime))
	mic := frames(sound)
	packets, encodeErr := encode(mic)
	numbers, err := numberFrames(mic, transport)
	if err := errors.Join(encodeErr, err); err != nil {
		return r, err
	}
	meters := make([]*meter, calls)
	provider := newSwitchboard(calls, func(i int) emulator.Script {
		m := &meter{numbers: numbers, total: len(mic)}
		meters[i] = m
		return emulator.Script{
			Model: instantModel, Deaf: true, Pace: media.FrameTime, Tap: m.tap,
			Speak: func(string, int) []int16 { m.replying(); return sound },
		}
	})
	listener := httptest.NewServer(provider)
	defer listener.Close()
	defer provider.close()

	s, err := start(ctx, provider.services(listener))
	if err != nil {
		return r, err
	}
	var placed callers
	defer func() { err = s.stop(errors.Join(err, placed.hangup())) }()
	idle, err := s.settled(ctx)
	// Over WebRTC the callers run no codec, or their work would crowd the server and show as its delay.
	ask, speak := make([]func(), calls), make([]func(frame int), calls)
	for i := 0; i < calls && err == nil; i++ {
		provider.next.Store(int64(i))
		if transport == client.WebSocket {
			err = placed.add(ctx, s, transport, meters[i].hear)
			ask[i] = func() { _ = placed[i].Type("Go on.") } // a failure shows as lost frames
			speak[i] = func(n int) { placed[i].Speak(mic[n]) }
			continue
		}
		p := &phone{onRTP: meters[i].packet, sound: mic, started: &moment{}}
		defer p.hangup()
		if err = dialSayso(ctx, s, p); err == nil {
			_, err = p.started.await(ctx)
		}
		ask[i], speak[i] = p.ask, func(n int) { p.speak(n, packets[n]) }
	}
	if err != nil {
		return r, err
	}

	// Replies are asked for over a second, so that storing the requests does not bunch them.
	const askingTime = time.Second
	begin := time.Now()
	var talking sync.WaitGroup
	for i := range calls {
		talking.Go(func() {
			from := begin.Add(stagger(i, calls, askingTime).Truncate(media.FrameTime) + stagger(i, calls, media.FrameTime))
			sleepUntil(ctx, from)
			ask[i]()
			for n := range mic {
				sleepUntil(ctx, from.Add(time.Duration(n)*media.FrameTime+media.FrameTime/2))
				meters[i].sending()
				speak[i](n)
			}
		})
	}
	var mib float64
	r.cpu, mib, err = s.watch(ctx, begin.Add(warmUp), window, calls)
	r.idleMiB, r.callMiB = idle.mib, (mib-idle.mib)/float64(calls)
	talking.Wait()
	sleepUntil(ctx, time.Now().Add(drainTime))
	for _, m := range meters {
		m.addTo(&r)
	}
	return r, errors.Join(err, violations(provider))
}

func violations(e interface{ Violations() []string }) error {
	if found := slices.Compact(e.Violations()); len(found) > 0 {
		return fmt.Errorf("the emulator objects: %q", found)
	}
	return nil
}
