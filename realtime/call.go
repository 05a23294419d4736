package realtime

import (
	"fmt"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
)

// soundGrace is how long a call may be without an audio path. A client needs up
// to 5 s to fall back.
const soundGrace = 15 * time.Second

// call is the part of a conversation that has sound. The loop owns it.
type call struct {
	stream  *media.Stream
	client  Client // nil before the first connection and after a drop
	started bool   // call.started has been sent
	follows bool   // the client moves the call when it is asked to
	shown   CallInfo
	muted   bool
	paused  bool
	prompt  prompt
	madeAt  time.Time
	// agentCards are those of the thread's agents, which are announced and pause nothing.
	agentCards  approval.Reminders
	unannounced *prompts.Kind
	// The call ends at whichever of these comes first, or at a cap.
	noSoundAt, idleAt time.Time
	silentSince       time.Time
}

// CallInfo describes a call.
type CallInfo struct {
	ID        string `json:"id"`
	Assistant string `json:"assistant"`
	ThreadID  string `json:"thread_id,omitempty"`
	Provider  string `json:"provider"`
	Video     bool   `json:"video"`
	Transport string `json:"transport,omitempty" enum:"webrtc,websocket"`
	Muted     bool   `json:"muted"`
	Movable   bool   `json:"movable,omitempty" doc:"If its node stops, another can continue it."`
}

func (c *conversation) callInfo() CallInfo {
	capabilities := c.failover.voice().Provider.Capabilities()
	return CallInfo{ID: c.id, Assistant: c.assistant.Name, ThreadID: c.threadID, Provider: capabilities.Label,
		Video: capabilities.Video, Transport: c.call.stream.Transport(), Muted: c.call.muted, Movable: c.movable()}
}

// tellCaller sends an event on the call's socket, if there is one.
func (c *conversation) tellCaller(event Event) {
	if c.call == nil || c.call.client == nil || !c.call.started && event.Type == "state" {
		return
	}
	event.ThreadID, event.Seq = c.threadID, 0
	c.call.client.Send(event)
}

func (c *conversation) describeCall(eventType string) {
	c.call.shown = c.callInfo()
	c.tellCaller(Event{Type: eventType, Call: new(c.call.shown), Now: time.Now().UTC()})
}

// attach makes client the call's socket. The provider is not dialled before the
// first one, so that an abandoned call costs nothing and a failure has a listener.
func (c *conversation) attach(client Client) {
	if c.call.client != nil {
		c.call.client.Close()
	}
	c.call.client, c.call.noSoundAt = client, time.Time{}
	c.presence.set(true)
	if !c.call.started {
		if c.link == nil && c.connectAt.IsZero() {
			c.connectAt = time.Now()
		}
		return
	}
	c.describeCall("call.resumed")
	// Anything from the last moments before the drop may have been lost with it.
	const recent = 20
	for i, e := range c.transcript.entries {
		isRecent := e.id() > c.id && i >= len(c.transcript.entries)-recent
		if isRecent && (e.step != nil || e.message.Final && e.message.Text != "") {
			c.tellCaller(e.event())
		}
		for _, card := range []*approval.Approval{e.card, e.question} {
			if card != nil && (isRecent || !e.step.Finished()) {
				c.tellCaller(approvalEvent(*card))
			}
		}
	}
	c.tellMicrophone()
	c.tellCaller(Event{Type: "state", State: c.currentState()})
}

func (c *conversation) currentState() State { return c.state.Load().(State) } //nolint:forcetypeassert // only States are stored

func (c *conversation) advanceCall(now time.Time) {
	call, info := c.call, c.callInfo()
	if info.Transport != "" {
		call.noSoundAt = time.Time{}
	} else if call.noSoundAt.IsZero() {
		call.noSoundAt = now.Add(soundGrace)
	}
	if info.Transport != "" && call.client != nil && c.link != nil && c.link.session != nil {
		if !call.started {
			call.started = true
			c.state.Store(stateIdle) // so that the first state is sent
			c.describeCall("call.started")
		} else if info != call.shown {
			c.describeCall("call.updated")
		}
	}
	if len(c.working) > 0 || c.tasks > 0 || len(c.playback.look()) > 0 || now.Before(c.turn.speakingUntil) {
		call.idleAt = time.Time{}
	} else {
		if call.idleAt.IsZero() {
			call.silentSince = now
		}
		// The cap may have been lowered meanwhile. The loop wakes only for what lies ahead.
		call.idleAt = now.Add(max(c.meter.IdleTime()-now.Sub(call.silentSince), 1))
	}
	c.advancePrompts(now)
}

func (c *conversation) checkCallDeadlines(now time.Time) {
	switch {
	case c.checkCaps(now):
	case due(c.call.idleAt, now):
		c.end(endIdle, fmt.Sprintf("The call ended after the limit of %v with no speech.", c.meter.IdleTime()))
	case due(c.call.noSoundAt, now) && c.call.client != nil:
		c.continueInText(endInText, "no_audio", "The audio connection could not be made or was lost.")
	}
}

func (c *conversation) setMuted(muted bool) {
	c.call.muted = muted
	c.call.stream.SetMicOpen(!muted && !c.call.paused)
}

func (c *conversation) setPaused(paused bool) {
	if c.call.paused != paused {
		c.call.paused = paused
		c.setMuted(c.call.muted)
		c.tellMicrophone()
	}
}

func (c *conversation) tellMicrophone() {
	if c.call.paused {
		c.tellCaller(Event{Type: "mic.paused"})
	} else {
		c.tellCaller(Event{Type: "mic.resumed"})
	}
}

// continueInText ends the sound but not the conversation: open cards stay, and
// the text model takes over. problem, if set, is why the learner did not choose this.
func (c *conversation) continueInText(reason EndReason, code, problem string) {
	message := "The call has ended. You can go on by typing."
	if c.threadID == "" {
		message = "The call has ended."
	}
	c.dropLink()
	c.playback.leaveAsText()
	c.settleReplies()
	if problem != "" {
		message = problem + " " + message
		c.notice(code, message)
	}
	// A caller who is away, with no page to come back through, has nobody to go on with.
	if c.threadID == "" || problem != "" && c.call.client == nil && c.page == "" {
		c.end(reason, message)
		return
	}
	c.goOnInText(reason, message)
}

func (c *conversation) goOnInText(reason EndReason, message string) {
	c.closeCall(CallEnded{Type: "call.ended", Reason: reason, Message: message})
	c.failover, c.connectAt, c.turn.begun = c.engine.textOnly(), time.Now(), true
	c.checkPage()
}

func (c *conversation) closeCall(ended CallEnded) {
	call := c.call
	c.call = nil
	c.engine.releaseCall(c, ended)
	c.meter.EndCall()
	c.watch.EndCall(string(ended.Reason))
	c.log.Info("call ended", "reason", ended.Reason)
	if call.client != nil {
		call.client.Send(ended)
		call.client.Close()
	}
	c.workers.Go(call.stream.Close)
}
