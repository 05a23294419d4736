package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// answerWait is how long after an utterance the model may still take it up.
const answerWait = 4 * time.Second

// message is anything that the server sends.
type message struct {
	SetupComplete           *struct{}
	ServerContent           *content
	ToolCall                struct{ FunctionCalls []functionCall }
	ToolCallCancellation    struct{ IDs []string }
	VoiceActivity           struct{ Type, VoiceActivityType string }
	UsageMetadata           *usage
	GoAway                  *struct{ TimeLeft string }
	SessionResumptionUpdate struct {
		NewHandle string
		Resumable bool
	}
}

type content struct {
	ModelTurn                               struct{ Parts []part }
	InputTranscription, OutputTranscription struct{ Text string }
	Interrupted, TurnComplete               bool
	TurnCompleteReason, InteractionStatus   string
}

// part has no text: in a spoken turn that is only the model's thoughts.
type part struct {
	InlineData struct {
		MimeType string
		Data     live.Base64
	}
	FunctionCall *functionCall
}

type functionCall struct {
	ID, Name string
	Args     json.RawMessage
}

type usage struct{ PromptTokenCount, ToolUsePromptTokenCount, ResponseTokenCount, ThoughtsTokenCount int64 }

func newDecoder() *live.Decoder[message] {
	return &live.Decoder[message]{Key: `"data"`, Sound: func(m *message) *live.Base64 {
		if m.ServerContent == nil || len(m.ServerContent.ModelTurn.Parts) == 0 {
			return nil
		}
		return &m.ServerContent.ModelTurn.Parts[0].InlineData.Data
	}}
}

func (s *session) receive(m *message) error {
	if u := m.UsageMetadata; u != nil {
		s.feed.Emit(voiceproviders.Used{Usage: llm.Usage{
			InputTokens: u.PromptTokenCount + u.ToolUsePromptTokenCount, OutputTokens: u.ResponseTokenCount + u.ThoughtsTokenCount,
		}})
	}
	s.speechEdge(cmp.Or(m.VoiceActivity.Type, m.VoiceActivity.VoiceActivityType))
	if m.ServerContent != nil {
		if err := s.content(m.ServerContent); err != nil {
			return err
		}
	}
	if err := s.called(m.ToolCall.FunctionCalls); err != nil {
		return err
	}
	for _, id := range m.ToolCallCancellation.IDs {
		if s.settle(id) {
			s.feed.Emit(voiceproviders.ToolWithdrawn{CallID: id})
			s.handle, s.partly = "", s.partly && s.open > 0
			s.release()
		}
	}
	// A handle that comes in mid-turn may or may not hold that turn.
	if update := m.SessionResumptionUpdate; update.Resumable && s.settled() {
		s.handle = update.NewHandle
	}
	if m.GoAway != nil {
		left, _ := time.ParseDuration(m.GoAway.TimeLeft) // none means now
		s.leaveBy, s.stirred = time.Now().Add(left), time.Now()
		s.tend()
	}
	return nil
}

func (s *session) content(c *content) error {
	if c.Interrupted {
		if !s.superseded && !s.speaking {
			s.feed.Emit(voiceproviders.Interrupted{})
			s.closeUtterance()
		}
		s.feed.End()
		s.turnOpen, s.muted, s.superseded = true, false, false
	}
	s.hear(c.InputTranscription.Text)
	var calls []functionCall
	for _, part := range c.ModelTurn.Parts {
		if part.FunctionCall != nil {
			calls = append(calls, *part.FunctionCall)
		}
		if sound := part.InlineData; len(sound.Data) > 0 && s.output() {
			rate, err := rateOf(sound.MimeType)
			if err == nil {
				err = s.feed.Sound(rate, sound.Data)
			}
			if err != nil {
				return err
			}
		}
	}
	if text := c.OutputTranscription.Text; text != "" {
		trailing := !s.turnOpen && !s.feed.Expecting() && !s.thinking && s.heardAt.IsZero()
		if s.output() {
			s.feed.Text(text, 0)
		}
		// No turnComplete is coming to end the reply of a straggling transcript.
		if trailing || s.provider.blocking && s.open > 0 {
			s.feed.End()
			s.turnOpen = !trailing
		}
	}
	if err := s.called(calls); err != nil {
		return err
	}
	if c.TurnComplete {
		s.endTurn(c)
	}
	return nil
}

// output notes that the model has produced something, and reports whether to pass it on.
func (s *session) output() bool {
	if !s.turnOpen {
		s.finishUtterance()
		s.turnOpen, s.heardAt, s.unanswered = true, time.Time{}, nil
	}
	s.handle = ""
	return !s.muted
}

func (s *session) endTurn(c *content) {
	s.thinking = c.InteractionStatus == "IN_PROGRESS"
	switch c.TurnCompleteReason {
	case "", "TURN_COMPLETE_REASON_UNSPECIFIED", "NEED_MORE_INPUT", "RESPONSE_REJECTED":
		if !s.turnOpen && !s.thinking && s.feed.Expecting() {
			s.feed.Begin() // the model chose to say nothing, and that is its reply
		}
		s.feed.End()
	default:
		s.feed.Fail(s.provider.Error(upstream.BadRequest, "it ended the turn with "+c.TurnCompleteReason))
	}
	if !s.speaking && (s.final || !s.turnOpen) { // otherwise these are the words that interrupted the turn
		s.closeUtterance()
	}
	s.turnOpen, s.muted, s.superseded, s.stirred = false, false, false, time.Now()
}

// called reports the calls that are new: one can come both as a part and as a toolCall.
func (s *session) called(calls []functionCall) error {
	known := len(s.calls)
	for _, call := range calls {
		if call.ID == "" {
			return errors.New("a function call has no id")
		}
		if _, seen := s.calls[call.ID]; seen {
			continue
		}
		if len(call.Args) == 0 || string(call.Args) == "null" {
			call.Args = json.RawMessage("{}")
		}
		s.calls[call.ID] = true
		s.open++
		s.output()
		s.feed.Begin()
		s.feed.Emit(voiceproviders.ToolCalled{Call: llm.ToolCall{ID: call.ID, Name: call.Name, Arguments: s.schemas[call.Name].Restore(call.Args)}})
	}
	if len(s.calls) > known {
		s.feed.End()
		s.muted = s.muted && !s.provider.blocking // there the answer to the results is part of this turn
	}
	return nil
}

func (s *session) speechEdge(edge string) {
	switch edge {
	case "ACTIVITY_START":
		s.closeUtterance()
		s.speaking, s.hasEdges, s.handle = true, true, ""
		s.release()
		s.feed.Emit(voiceproviders.SpeechStarted{})
	case "ACTIVITY_END":
		s.speaking, s.heardAt = false, time.Now()
		s.feed.Emit(voiceproviders.SpeechStopped{})
		s.finishUtterance()
	}
}

// hear takes a fragment of transcript, which may come after the reply has begun.
func (s *session) hear(fragment string) {
	if fragment == "" {
		return
	}
	if s.heard == "" && !s.hasEdges && !s.turnOpen {
		s.feed.Emit(voiceproviders.Interrupted{}) // our playback may outlast the turn
	}
	if !s.final {
		s.heardAt = time.Now()
	}
	s.heard += fragment
	s.handle, s.unanswered = "", nil
	s.release()
	s.report()
}

func (s *session) report() {
	if text := strings.TrimSpace(s.heard); text != "" {
		s.feed.Emit(voiceproviders.Heard{ID: "heard-" + strconv.Itoa(s.utterances), Text: text, Final: s.final})
	}
}

// finishUtterance marks the utterance as final. Late fragments still join it.
func (s *session) finishUtterance() {
	if !s.final && !s.speaking {
		s.final = true
		s.report()
	}
}

// closeUtterance makes the next fragment begin a new one.
func (s *session) closeUtterance() {
	s.speaking = false
	s.finishUtterance()
	s.utterances, s.heard, s.final = s.utterances+1, "", false
}

// rateOf reads a type such as "audio/pcm;rate=24000" or "audio/L16;codec=pcm;rate=24000".
func rateOf(mimeType string) (int, error) {
	kind, parameters, _ := strings.Cut(mimeType, ";")
	rate := nativeRate
	if _, stated, ok := strings.Cut(parameters, "rate="); ok {
		stated, _, _ = strings.Cut(stated, ";")
		rate, _ = strconv.Atoi(strings.TrimSpace(stated))
	}
	if !strings.EqualFold(kind, "audio/pcm") && !strings.EqualFold(kind, "audio/l16") || !live.IsRate(rate) {
		return 0, fmt.Errorf("its sound is %.60q, not PCM at a usual rate", mimeType)
	}
	return rate, nil
}
