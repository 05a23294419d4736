package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	maxRetries  = 2
	firstWait   = 500 * time.Millisecond // doubles with each retry
	longestWait = 10 * time.Second       // someone is waiting; a longer Retry-After fails at once
	maxRepairs  = 8                      // requests sent again with less in them

	// Models are silent while they reason, and local ones while they load.
	patience        = 2 * time.Minute
	standbyPatience = 30 * time.Second // when another model could take over
	longestReply    = 10 * time.Minute

	assumedOutputTokens = 4096
)

// NewModel returns the model that speaks format.
func NewModel(c Config, format Format) llm.Model {
	c.Log = c.Log.With("provider", c.Label, "model", c.Name)
	output := min(cmp.Or(c.MaxOutputTokens, assumedOutputTokens), c.ContextTokens/2)
	return &model{
		Config: c, format: format,
		author: c.URL + " " + c.Name,
		room:   (c.ContextTokens - output) * bytesPerToken,
		tools:  toolbox{Config: c, seed: maphash.MakeSeed(), refused: map[uint64]bool{}},
	}
}

type model struct {
	Config
	format Format
	author string // marks the reasoning that this model may be sent
	room   int    // bytes of prompt
	tools  toolbox
	// wantsReasoning is learnt from the vendor's first complaint.
	wantsReasoning atomic.Bool
}

// job is one call of Stream, with what its failures have taught so far.
type job struct {
	*model
	req     llm.Request
	turns   []Turn
	room    int
	retries int
	repairs int
}

func (m *model) Stream(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	j := job{model: m, req: req, turns: turnsOf(req.Messages, m.author), room: m.room}
	for {
		prompt, draft := j.prompt(), &Draft{onText: onText}
		message, failure := j.try(ctx, prompt, draft)
		// A request that was refused costs nothing. One that was cut short does, but its count never comes.
		if used := draft.Usage; failure == nil || ctx.Err() != nil || draft.text.Len() > 0 || used != (llm.Usage{}) {
			used.InputTokens = cmp.Or(used.InputTokens, llm.EstimateTokens(prompt.size()))
			used.OutputTokens = cmp.Or(used.OutputTokens, llm.EstimateTokens(draft.text.Len()))
			llm.Bill(ctx, m.Label, used)
		}
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		if failure == nil {
			return llm.Reply{Message: message, Usage: draft.Usage}, nil
		}
		err := upstream.New(m.Label, failure.Cause, failure.Detail, m.APIKey)
		err.RetryAfter = failure.retryAfter
		if draft.text.Len() > 0 {
			return llm.Reply{}, err // another try would say it twice
		}
		if remedy := j.repair(prompt, failure); remedy != "" {
			m.Log.WarnContext(ctx, "sending the request again "+remedy, "error", err)
			continue
		}
		if req.NoRetry || !upstream.Retryable(err) || failure.final || j.retries == maxRetries || err.RetryAfter > longestWait {
			return llm.Reply{}, err
		}
		wait := max(firstWait<<j.retries, err.RetryAfter) + rand.N(firstWait/2)
		j.retries++
		m.Log.InfoContext(ctx, "retrying the text model", "error", err, "wait", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
	}
}

func (j *job) prompt() Prompt {
	return Prompt{Instructions: j.req.Instructions, Turns: j.turns, Tools: j.tools.offer(j.req.Tools, j.room/2),
		WantsReasoning: j.wantsReasoning.Load()}.fit(j.room)
}

// repair changes what the vendor refused, and says how.
func (j *job) repair(sent Prompt, f *Error) (remedy string) {
	if f.Cause != upstream.BadRequest || j.repairs == maxRepairs {
		return ""
	}
	j.repairs++
	switch {
	case f.tooLong:
		if j.room = min(j.room, sent.size()) / 2; j.prompt().size() < sent.size() {
			return "with less history; setting context_tokens would avoid this"
		}
	case j.tools.refuse(sent.Tools, f.body):
		return "without a tool that was refused"
	case wantsReasoning.MatchString(f.body) && !sent.WantsReasoning:
		j.wantsReasoning.Store(true)
		return "with a stand-in for earlier reasoning"
	case staleReasoning.MatchString(f.body) && slices.ContainsFunc(sent.Turns, Turn.hasPrivate):
		j.turns = turnsOf(j.req.Messages, "")
		return "without earlier reasoning"
	}
	return ""
}

// try makes one request.
func (j *job) try(ctx context.Context, p Prompt, d *Draft) (llm.Message, *Error) {
	w := &watch{draft: d, patience: patience}
	if j.req.NoRetry {
		w.patience = standbyPatience
	}
	ctx, stop := context.WithTimeoutCause(ctx, longestReply, fmt.Errorf("the reply took more than %v", longestReply))
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w.silence = time.AfterFunc(w.patience, func() { abort(fmt.Errorf("nothing came for %v", w.patience)) })
	defer w.silence.Stop()

	var message llm.Message
	err := j.exchange(w.in(ctx), p, d)
	switch {
	case d.Stop != 0: // the reply is whole, whatever then became of the connection
		if message, err = d.message(j.author); err == nil {
			return message, nil
		}
	case ctx.Err() != nil:
		err = &Error{Cause: upstream.Dropped, Detail: context.Cause(ctx).Error(), final: true}
	case w.failure != nil:
		err = w.failure
	case err == nil:
		err = &Error{Cause: upstream.Dropped, Detail: "the stream ended before the reply did"}
	}
	failure, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		failure = &Error{Cause: upstream.Malformed, Detail: err.Error()}
	case failure.blocked:
		return d.decline(), nil
	}
	return message, failure
}

// exchange runs the format. Some SDKs panic on a frame of the wrong shape.
func (j *job) exchange(ctx context.Context, p Prompt, d *Draft) (err error) {
	defer func() {
		if d.showing {
			return // a panic is the caller's own
		}
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return j.format(ctx, p, d)
}
