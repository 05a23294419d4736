package realtime

import (
	"context"

	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// observe begins the reports on c, before its loop runs. from is the context of whoever delegated it.
func (c *conversation) observe(from context.Context) {
	subject := observe.Subject{Kind: observe.Reply, ID: c.id, Learner: c.learner, Assistant: c.assistant.Name}
	if c.call != nil {
		subject.Kind, subject.Frames = observe.Call, c.call.stream.Stats
	} else if c.agent != nil {
		subject.Kind = observe.Agent
	}
	c.watch = c.engine.Observer.Begin(from, subject)
}

// reportTurn finds the end of the learner's speech. Where a provider does not say, its transcript stands in.
func (c *conversation) reportTurn(event voiceproviders.Event) {
	switch event := event.(type) {
	case voiceproviders.SpeechStopped:
		c.link.hasEdges = true
		c.watch.Turn("speech")
	case voiceproviders.Heard:
		if event.Final && !c.link.hasEdges && !c.turn.replying {
			c.watch.Turn("speech")
		}
	}
}

// report tells the observer how things stand.
func (c *conversation) report(state State) {
	status := observe.Status{Answering: state == stateSpeaking || state == stateWaiting, Idle: state == stateListening}
	if c.call != nil {
		status.Transport, status.Voice = c.call.stream.Transport(), c.failover.current
		if c.link != nil && c.link.session != nil {
			status.Provider = c.link.capabilities.Label
		}
	}
	c.watch.Show(status)
}
