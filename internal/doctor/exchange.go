package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	relayRate = 24000
	// leastSpeech is more than a click, and less than a word.
	leastSpeech = 200 * time.Millisecond
)

// exchange is one short call. Its loop owns every field but those of the earpiece.
type exchange struct {
	earpiece
	report       *report
	capabilities voiceproviders.Capabilities
	session      voiceproviders.Session

	heard    string
	said     strings.Builder // since the last result
	replying bool
	called   map[string]bool
	open     []llm.ToolCall
	answered bool // a result has been sent
}

// converse plays the recorded request to a provider, answers its tool call, and
// waits for its spoken answer.
func converse(ctx context.Context, r *report, provider voiceproviders.Provider, language string) error {
	recording, err := media.ReadWAV(bytes.NewReader(recordedRequest))
	if err != nil {
		return err
	}
	const backlog = 256
	x := &exchange{report: r, capabilities: provider.Capabilities(), called: map[string]bool{}}
	x.events, x.over = make(chan voiceproviders.Event, backlog), make(chan struct{})

	// A provider with video sends its sound through a stream, as if to a browser.
	clock := media.NewClock()
	defer clock.Close()
	stream := media.NewStream(clock)
	defer stream.Close()
	if _, err := stream.AttachSocket(x, media.Format{Codec: "pcm", Rate: relayRate}); err != nil {
		return err
	}
	setup := voiceproviders.Setup{Instructions: instructions, Language: language, Tools: []llm.Tool{testTool},
		Model: llm.ModelFunc(standIn), Relay: stream.Relay()}
	start := time.Now()
	if x.session, err = provider.Open(ctx, setup, x); err != nil {
		return err
	}
	defer x.session.Close()
	defer close(x.over)
	r.note("Opened a session in %d ms.", time.Since(start).Milliseconds())
	return x.run(ctx, recording.Resampled(x.capabilities.InputRate).PCM)
}

func (x *exchange) run(ctx context.Context, speech []int16) error {
	frame := make([]int16, media.Samples(media.FrameTime, x.capabilities.InputRate))
	tick := time.NewTicker(media.FrameTime)
	defer tick.Stop()
	for x.lack() != nil {
		select {
		case <-tick.C:
			clear(frame)
			speech = speech[copy(frame, speech):]
			x.session.SendAudio(frame)
		case event := <-x.events:
			if err := x.onEvent(event); err != nil {
				return err
			}
		case <-ctx.Done():
			return x.lack()
		}
	}
	x.report.note("Heard %.200q.", x.heard)
	judgeAnswer(x.report, strings.TrimSpace(x.said.String()))
	return nil
}

var (
	errDeaf         = errors.New("it did not react to the recorded speech")
	errNoAnswer     = errors.New("it gave no answer to the tool's result")
	errUnfinished   = errors.New("its reply never ended")
	errNoSound      = errors.New("its answer had no sound")
	errNoTranscript = errors.New("it sent no transcript of the request, or of its answer")
)

// lack returns the first thing that the exchange has yet to show, or nil.
func (x *exchange) lack() error {
	said, spoke := x.said.Len() > 0, time.Duration(x.speech.Load()) >= leastSpeech
	switch {
	case len(x.called) == 0 && x.heard == "" && !said:
		return errDeaf
	case len(x.called) == 0:
		return errNoCall(x.said.String())
	case x.replying:
		return errUnfinished
	case !x.answered || !said && !spoke:
		return errNoAnswer
	case !spoke:
		return errNoSound
	case x.heard == "" || !said:
		return errNoTranscript
	default:
		return nil
	}
}

func (x *exchange) onEvent(event voiceproviders.Event) error {
	switch event := event.(type) {
	case voiceproviders.Heard:
		x.heard = event.Text
	case voiceproviders.ReplyStarted:
		x.replying = true
	case voiceproviders.ReplyText:
		x.said.WriteString(event.Text)
	case voiceproviders.ReplyEnded:
		x.replying = false
	case voiceproviders.ToolCalled:
		if !x.called[event.Call.ID] {
			x.called[event.Call.ID], x.open = true, append(x.open, event.Call)
		}
	case voiceproviders.ToolWithdrawn:
		x.open = slices.DeleteFunc(x.open, func(call llm.ToolCall) bool { return call.ID == event.CallID })
	case voiceproviders.Failed:
		return event.Err
	case voiceproviders.Closed:
		return fmt.Errorf("the session ended: %w", event.Err)
	}
	switch {
	case len(x.called) > mostCalls:
		return errTooManyCalls
	case len(x.open) > 0 && !x.replying:
		return x.sendResults()
	default:
		return nil
	}
}

func (x *exchange) sendResults() error {
	x.said.Reset()
	x.speech.Store(0)
	for _, call := range x.open {
		if err := x.session.SendResult(runTestTool(x.report, call)); err != nil {
			return err
		}
	}
	if x.open, x.answered = nil, true; !x.capabilities.AnswersResults {
		x.session.Respond(nil)
	}
	return nil
}

// earpiece is a voiceproviders.Listener, and the media.FrameWriter of relayed sound.
type earpiece struct {
	events chan voiceproviders.Event
	over   chan struct{}
	speech atomic.Int64 // the time.Duration of audible sound
}

func (e *earpiece) Event(event voiceproviders.Event) {
	select {
	case e.events <- event:
	case <-e.over:
	}
}

func (e *earpiece) Audio(_ string, rate int, pcm []int16) {
	if audible(pcm) {
		e.speech.Add(int64(media.Duration(len(pcm), rate)))
	}
}

func (e *earpiece) SendBinary(frame []byte) error {
	pcm, err := media.AppendSamples(nil, frame)
	e.Audio("", relayRate, pcm)
	return err
}

func (*earpiece) Congested() bool { return false }

func audible(pcm []int16) bool {
	const hiss = 100 // about -50 dBFS
	return media.Level(pcm) > hiss
}
