package observe

import (
	"cmp"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

const noTransport = "none"

// call is the part of a Conversation that has sound.
type call struct {
	transport, provider           mark
	lastTransport                 string
	voice                         int
	connected, turnTaken, sounded bool
}

func (c *Conversation) showCall(was, now Status) {
	o, call := c.observer, c.call
	if now.Transport != was.Transport {
		o.transports.WithLabelValues(cmp.Or(was.Transport, noTransport)).Dec()
		o.transports.WithLabelValues(cmp.Or(now.Transport, noTransport)).Inc()
		call.transport = c.change(call.transport, transportMark, now.Transport)
		call.lastTransport = cmp.Or(now.Transport, call.lastTransport)
		c.drawing.note(func(s *CallSummary) { s.Transport = call.lastTransport })
	}
	if now.Provider != was.Provider {
		call.provider = c.change(call.provider, providerMark, now.Provider)
		failedOver := now.Provider != "" && now.Voice != call.voice
		if failedOver {
			call.voice = now.Voice
			o.failovers.WithLabelValues("voice").Inc()
		}
		c.drawing.note(func(s *CallSummary) {
			if s.Provider = cmp.Or(now.Provider, s.Provider); failedOver {
				s.Failovers++
			}
		})
	}
	if !call.connected && now.Transport != "" && now.Provider != "" {
		call.connected = true
		took := time.Since(c.began)
		o.setUp.Observe(took.Seconds())
		c.drawing.note(func(s *CallSummary) { s.SetupMS = new(took.Milliseconds()) })
	}
}

// change ends one transport's or provider's stretch, and begins the next if there is one.
func (c *Conversation) change(last mark, kind markKind, name string) mark {
	if last.close(""); name == "" {
		return mark{}
	}
	c.span.AddEvent(string(kind)+" connected", trace.WithAttributes(attribute.String("sayso."+string(kind), name)))
	return c.drawing.open(kind, name)
}

// EndCall reports the end of the sound. The conversation may go on in text.
func (c *Conversation) EndCall(reason string) {
	c.endTurn()
	o, call := c.observer, c.call
	c.call = nil
	call.transport.close("")
	call.provider.close("")
	o.transports.WithLabelValues(cmp.Or(c.status.Transport, noTransport)).Dec()
	o.callLengths.WithLabelValues(cmp.Or(call.lastTransport, noTransport), reason).Observe(time.Since(c.began).Seconds())
	o.countFrames(c.drawing)
	summary := c.drawing.end(reason)
	c.span.SetAttributes(attribute.String("sayso.call.reason", reason), attribute.Int64("sayso.frames.received", summary.Received),
		attribute.Int64("sayso.frames.concealed", summary.Concealed), attribute.Int64("sayso.frames.dropped", summary.Dropped))
}

func (o *Observer) countFrames(r *recording) {
	more := r.sample()
	o.frames.WithLabelValues("received").Add(float64(more.FramesIn))
	o.frames.WithLabelValues("sent").Add(float64(more.FramesOut))
	o.frames.WithLabelValues("concealed").Add(float64(more.Concealed))
	o.frames.WithLabelValues("dropped").Add(float64(more.Dropped))
}
