package realtimeemu

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// crossingTime is how long a client may be unaware of a reply that it did not ask for.
const crossingTime = time.Second

// reply is one response.
type reply struct {
	unasked      bool   // opened by turn detection
	verbatim     string // said without the model
	instructions string
	metadata     any

	id      string
	started time.Time
	halt    context.CancelFunc
	ended   bool
	speech  *item // while it is being spoken
	calls   []llm.ToolCall
	output  []Object
	usage   llm.Usage
}

func (c *conn) active() bool { return c.reply != nil && !c.reply.ended }

func (c *conn) crossed() bool {
	return c.reply != nil && c.reply.unasked && time.Since(c.reply.started) < crossingTime
}

// request handles response.create.
func (c *conn) request(ctx context.Context, options Fields) *Fault {
	quirks := c.quirk()
	if quirks.IgnoreRequests {
		return nil
	}
	if c.dialect.Grok && slices.ContainsFunc(c.conversation.items, c.conversation.isOpenCall) {
		return Invalid("invalid_event", "A function call has no output yet.").excusedIf(c.crossed())
	}
	r := &reply{instructions: options.Text("instructions"), metadata: options["metadata"]}
	// The script's model follows no instructions, so reading aloud is done here.
	if at := strings.IndexByte(r.instructions, '"'); at >= 0 && options.Has("input") {
		if quoted, err := strconv.Unquote(r.instructions[at:]); err == nil {
			r.verbatim = cmp.Or(quirks.Paraphrase, quoted)
		}
	}
	return c.open(ctx, r)
}

// open begins a reply that the client asked for.
func (c *conn) open(ctx context.Context, r *reply) *Fault {
	if replaces := c.dialect.Grok && c.crossed() && !c.quirk().RefuseCollisions; c.active() && !replaces {
		return Invalid("conversation_already_has_active_response", "Conversation already has an active response in progress: %s.", c.reply.id).
			excusedIf(c.crossed())
	}
	c.begin(ctx, r)
	return nil
}

func (c *conn) begin(ctx context.Context, r *reply) {
	c.stop("client_cancelled")
	c.announce(r)
	c.generate(ctx, r)
}

func (c *conn) announce(r *reply) {
	r.id, r.started, r.output = newID("resp"), time.Now(), []Object{}
	c.reply, c.replies[r.id] = r, true
	c.send("response.created", Object{"response": c.describe(r, "in_progress", nil)})
}

func (c *conn) describe(r *reply, status string, details any) Object {
	response := Object{"id": r.id, "object": "realtime.response", "status": status, "status_details": details, "output": r.output, "metadata": r.metadata}
	if c.dialect.Grok {
		response["status_details"], response["usage"] = "unimplemented", Object{}
	}
	return response
}

// cancel handles response.cancel.
func (c *conn) cancel(id string) *Fault {
	if !c.active() || id != "" && id != c.reply.id {
		return Invalid("response_cancel_not_active", "Cancellation failed: no active response found.").excusedIf(c.replies[id])
	}
	c.stop("client_cancelled")
	return nil
}

// stop cuts the active reply short, if there is one.
func (c *conn) stop(reason string) {
	if !c.active() {
		return
	}
	r := c.reply
	r.halt()
	switch {
	case c.quirk().Vanish:
		r.ended = true
	case c.dialect.Grok && reason == "turn_detected":
		r.output = []Object{}
		c.finish(r, "completed", nil)
	case c.dialect.Grok:
		c.finish(r, "cancelled", nil)
	default:
		c.endSpeech(r, "incomplete")
		for _, call := range r.calls { // OpenAI ends the arguments of calls that it abandons
			c.sendCall(r, call, "incomplete")
		}
		c.finish(r, "cancelled", Object{"type": "cancelled", "reason": reason})
	}
}

// fail ends a reply whose model failed. An *upstream.Error chooses the code.
func (c *conn) fail(r *reply, err error) {
	fault := Fault{Type: "server_error", Message: err.Error()}
	if e, ok := errors.AsType[*upstream.Error](err); ok {
		fault.Code = map[upstream.Cause]string{upstream.RateLimited: "rate_limit_exceeded", upstream.NoCredit: "project_spend_limit_exceeded"}[e.Cause]
	}
	if c.dialect.Grok {
		fault.Type = "internal_error"
		_ = c.ws.SendJSON(fault.Event(nil))
	}
	c.finish(r, "failed", Object{"type": "failed", "error": fault.Event(nil)["error"]})
}

func (c *conn) finish(r *reply, status string, details any) {
	r.ended, c.runningOn = true, ""
	in, out := r.usage.InputTokens, r.usage.OutputTokens
	usage := Object{"input_tokens": in, "output_tokens": out, "total_tokens": in + out}
	response := c.describe(r, status, details)
	if c.dialect.Grok {
		c.conversation.billed += r.usage.AudioSeconds
		usage["output_audio_seconds"], usage["billable_audio_seconds"] = r.usage.AudioSeconds, c.conversation.billed
		c.send("response.done", Object{"response": response, "response_id": r.id, "usage": usage})
		return
	}
	response["usage"] = usage
	c.send("response.done", Object{"response": response})
	c.send("rate_limits.updated", Object{"rate_limits": []Object{{"name": "tokens", "limit": 40000, "remaining": 39000, "reset_seconds": 1.5}}})
}
