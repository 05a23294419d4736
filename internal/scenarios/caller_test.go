package scenarios

import (
	"cmp"
	"context"
	"log"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

// speech is the learner saying said.
var speech []int16

func TestMain(m *testing.M) {
	clip, err := offline.Speak(context.Background(), said)
	if err != nil {
		log.Fatal(err)
	}
	speech = clip.Resampled(client.Rate).PCM
	os.Exit(m.Run())
}

var frameSize = media.Samples(media.FrameTime, client.Rate)

// caller is a learner in a call, with a microphone that is always on.
type caller struct {
	*journal
	*client.Call
	thread string

	mu    sync.Mutex
	mic   []int16 // yet to be played
	heard []sound
	// echo is how much of the loudspeaker comes back through the microphone.
	echo    float64
	conns   []net.Conn
	offline bool
}

type sound struct {
	at  time.Time
	pcm []int16
}

// place makes a call and does not wait for it to start.
func (s *scene) place(options client.CallOptions) *caller {
	s.Helper()
	c := &caller{journal: s.newJournal("the caller")}
	options.Assistant, options.Transport, options.OnEvent = cmp.Or(options.Assistant, "tutor"), client.WebSocket, c.add
	options.OnSound = func(pcm []int16, _ bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.heard = append(c.heard, sound{time.Now(), slices.Clone(pcm)})
	}
	device := *s.learner
	device.Dial = c.dial
	var err error
	if c.Call, err = device.Call(s.Context(), options); err != nil {
		s.Fatal(err)
	}
	c.thread = c.Info.ThreadID
	var microphone sync.WaitGroup
	microphone.Go(c.runMicrophone)
	s.Cleanup(func() {
		c.setOffline(false)
		_ = c.Hangup() // tests that care how it ended have looked
		microphone.Wait()
	})
	return c
}

func (s *scene) call(options ...client.CallOptions) *caller {
	s.Helper()
	c := s.place(append(options, client.CallOptions{})[0])
	c.next("call.started")
	return c
}

func (c *caller) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.network.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.offline {
		_ = conn.Close()
		return nil, syscall.ENETUNREACH
	}
	c.conns = append(c.conns, conn)
	return conn, nil
}

// setOffline cuts the caller's network without a goodbye, or brings it back.
func (c *caller) setOffline(offline bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.offline = offline; offline {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
	}
}

func (c *caller) runMicrophone() {
	const echoDelay = 120 * time.Millisecond
	tick := time.NewTicker(media.FrameTime)
	defer tick.Stop()
	frame, echoed := make([]int16, frameSize), 0
	for {
		select {
		case <-c.Done():
			return
		case <-tick.C:
		}
		c.mu.Lock()
		clear(frame)
		c.mic = c.mic[copy(frame, c.mic):]
		if echoed < len(c.heard) && time.Since(c.heard[echoed].at) >= echoDelay {
			for i, sample := range c.heard[echoed].pcm[:min(frameSize, len(c.heard[echoed].pcm))] {
				frame[i] += int16(c.echo * float64(sample))
			}
			echoed++
		}
		c.mu.Unlock()
		c.Speak(frame)
	}
}

// play starts pcm on the microphone.
func (c *caller) play(pcm []int16) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mic = append(c.mic, pcm...)
}

// ask says said, and waits for its transcript.
func (c *caller) ask() {
	c.Helper()
	c.play(speech)
	c.says("user", said)
}

// askForEmail has the learner ask for a gated tool, and returns its card.
func (c *caller) askForEmail() string {
	c.Helper()
	c.model.Say("", toolCall(email, `{"to":"sam"}`))
	c.play(speech)
	return c.card()
}

const emailToSam = `email_tutor {"to":"sam"}`

// burst is one stretch of sound that the caller heard.
type burst struct {
	start, end time.Time
	pcm        []int16
}

// bursts splits what was heard since a moment wherever it pauses for over a second.
func (c *caller) bursts(since time.Time) (all []burst) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.heard {
		loud := media.Level(s.pcm) > 100
		continues := len(all) > 0 && s.at.Sub(all[len(all)-1].end) <= time.Second
		if s.at.Before(since) || !loud && !continues {
			continue
		}
		if !continues {
			all = append(all, burst{start: s.at})
		}
		last := &all[len(all)-1]
		if last.pcm = append(last.pcm, s.pcm...); loud {
			last.end = s.at.Add(media.FrameTime)
		}
	}
	return all
}

// hears waits for sound after a moment, and returns when it began.
func (c *caller) hears(since time.Time) time.Time {
	c.Helper()
	c.until("sound is heard", func() bool { return len(c.bursts(since)) > 0 })
	return c.bursts(since)[0].start
}

// settles waits until the call has been listening for longer than the learner's speech takes.
func (c *caller) settles() {
	c.Helper()
	c.until("the call is listening", func() bool {
		states := c.all("state")
		return len(states) > 0 && states[len(states)-1].State == "listening" && time.Since(states[len(states)-1].at) > 2*time.Second
	})
}

// stillAnswers checks that the conversation has been left in working order.
func (c *caller) stillAnswers() {
	c.Helper()
	c.settles()
	c.model.Say("Still here.")
	asked := time.Now()
	c.play(speech)
	c.says("assistant", "Still here.")
	c.hears(asked)
}
