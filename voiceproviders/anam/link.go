package anam

import (
	"context"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

const (
	openTime = 20 * time.Second
	// tendInterval is how often the link looks at its deadlines.
	tendInterval = 100 * time.Millisecond
	// farewellTime lets the engine's reason, on the socket, catch up with the end of its media.
	farewellTime = 200 * time.Millisecond
	// reportBacklog messages may wait for the link's loop; then the data channel does.
	reportBacklog = 64
)

// timeLimit matches the reasons, which Anam does not list, that sound like a session's cap.
var timeLimit = regexp.MustCompile(`(?i)session.length|duration|time.?limit|expired`)

// link is one Anam session: its socket, its peer connection and their goroutines.
type link struct {
	*provider
	grant      grant
	signals    *signalling
	peer       *peer
	microphone *microphone
	voice      *voice

	ctx     context.Context // ends with the session; its cause is the failure
	fail    context.CancelCauseFunc
	running sync.WaitGroup
	reports chan any // from the data channel
}

// connect returns once the avatar can hear and speak.
func (p *provider) connect(ctx context.Context, setup voiceproviders.Setup, inbox cascade.Inbox) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, openTime)
	defer cancel()
	l := &link{provider: p, reports: make(chan any, reportBacklog)}
	// With the key in place of a token, one request does it and no token exists.
	if err := p.service.Request(ctx, http.MethodPost, "/v1/engine/session", p.request.in(setup.Language), &l.grant); err != nil {
		return nil, err
	}
	l.ctx, l.fail = context.WithCancelCause(context.Background())
	if err := l.open(ctx, setup); err != nil {
		l.close()
		return nil, err
	}
	l.running.Go(func() { l.microphone.run(l.ctx) })
	l.running.Go(func() { l.tend(inbox) })
	return l, nil
}

func (l *link) open(ctx context.Context, setup voiceproviders.Setup) (err error) {
	if l.signals, err = dialSignalling(ctx, l); err != nil {
		return err
	}
	if l.peer, err = newPeer(l, setup.Relay); err != nil {
		return l.error(upstream.Malformed, "its ICE settings cannot be used: "+err.Error())
	}
	if l.microphone, err = newMicrophone(l.peer.microphone); err != nil {
		return err
	}
	l.voice = &voice{link: l, relay: setup.Relay}
	if err := l.peer.offer(); err != nil {
		return l.error(upstream.Unreachable, "offering a connection: "+err.Error())
	}
	l.running.Go(l.signals.run)
	if err := l.await(ctx, l.peer.open, "its media connection did not open; outgoing UDP or its TURN servers may be blocked"); err != nil {
		return err
	}
	return l.await(ctx, l.signals.ready, "the session did not become ready")
}

func (l *link) await(ctx context.Context, done <-chan struct{}, otherwise string) error {
	select {
	case <-done:
		return nil
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	case <-l.peer.lost:
	case <-ctx.Done():
	}
	return l.error(upstream.Unreachable, otherwise)
}

// tend owns the hearing, and reports the end of the session.
func (l *link) tend(inbox cascade.Inbox) {
	ticker := time.NewTicker(tendInterval)
	defer ticker.Stop()
	ears := hearing{inbox: inbox}
	lost, gone := l.peer.lost, (<-chan time.Time)(nil)
	for {
		select {
		case report := <-l.reports:
			if text, ok := report.(speechText); ok && text.Role == "persona" {
				l.voice.echo(text)
			} else {
				ears.take(report)
			}
		case <-ticker.C:
			ears.expire()
			l.voice.keepHushed()
		case <-lost:
			lost, gone = nil, time.After(farewellTime)
		case <-gone:
			l.fail(l.error(upstream.Dropped, "its media connection ended"))
		case <-l.ctx.Done():
			inbox.Lost(context.Cause(l.ctx))
			return
		}
	}
}

// onReport takes a message from the data channel.
func (l *link) onReport(data []byte) {
	report, err := parseReport(data)
	if err != nil {
		l.fail(l.error(upstream.Malformed, err.Error()))
		return
	}
	select {
	case l.reports <- report:
	case <-l.ctx.Done():
	}
}

// onSignal takes a message from the socket that is not about the socket itself.
func (l *link) onSignal(message any) {
	switch m := message.(type) {
	case webrtc.SessionDescription:
		if err := l.peer.accept(m); err != nil {
			l.fail(l.error(upstream.Malformed, "its answer cannot be used: "+err.Error()))
		}
	case webrtc.ICECandidateInit:
		l.peer.addCandidate(m)
	case talkInterrupted:
		l.voice.interrupted(m.ID)
	case warning:
		l.service.Log.Warn("Anam sent a warning", "warning", l.error(upstream.BadRequest, string(m)))
	case sessionEnd:
		cause := upstream.Dropped
		if timeLimit.MatchString(string(m)) {
			cause = upstream.Expired
		}
		l.fail(l.service.Explain(cause, string(m), l.grant.secrets()...))
	}
}

// error describes a failure, leaving out the session's secrets.
func (l *link) error(cause upstream.Cause, detail string) *upstream.Error {
	return l.service.Error(cause, detail, l.grant.secrets()...)
}

func (l *link) close() {
	l.fail(nil)
	if l.signals != nil {
		l.signals.close()
	}
	if l.peer != nil {
		l.peer.close()
	}
	l.running.Wait()
}
