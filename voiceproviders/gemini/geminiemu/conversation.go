package geminiemu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

// conversation is one connection.
type conversation struct {
	server *Server
	conn   *socket.Conn
	key    string
	over   chan struct{}

	// The reader's own.
	ear      *emulator.Ear
	mimeType string // of the sound that ear takes
	rate     int
	pcm      []int16
	marked   []int16 // the sound since activityStart

	mind.Mind        // its lock guards the rest
	setup            *setup
	model            model
	blocks           map[string]bool // by tool
	timers           []*time.Timer
	ready, seeding   bool
	seeded           int // how many messages came as history
	handle, previous string
	speaking         bool
	blocked          bool      // the turn is waiting for results
	owed             int       // replies that results have asked for
	usage            llm.Usage // of the turn so far
	untold           string    // the learner's words, if their transcript is late
}

func (c *conversation) Close() error { return c.conn.Close() }

func (c *conversation) send(message object) { _ = c.conn.SendBinary(mind.JSON(message)) }

func (c *conversation) serve() {
	decoder := live.Decoder[clientMessage]{Key: `"data"`, Strict: true, Sound: func(m *clientMessage) *live.Base64 {
		if m.RealtimeInput == nil || m.RealtimeInput.Audio == nil {
			return nil
		}
		return &m.RealtimeInput.Audio.Data
	}}
	for {
		frame, _, err := c.conn.Receive()
		if err != nil {
			break
		}
		if no := c.receive(decoder.Decode(frame)); no != nil {
			c.refuse(no)
			break
		}
	}
	_ = c.Close()
	c.Do(func() {
		c.Stop()
		for _, timer := range c.timers {
			timer.Stop()
		}
	})
	close(c.over)
	c.Wait()
}

func (c *conversation) refuse(no *refusal) {
	if !no.honest {
		c.server.Violate("%s", no.reason)
	}
	c.conn.CloseWith(no.code, no.reason)
}

func (c *conversation) goAway() {
	c.send(object{"goAway": object{"timeLeft": fmt.Sprintf("%gs", Notice.Seconds())}})
	c.timers = append(c.timers, time.AfterFunc(Notice, func() {
		c.refuse(&refusal{code: websocket.ClosePolicyViolation, reason: "The client failed to close the connection after a GoAway signal."})
	}))
}

func count(present ...bool) (n int) {
	for _, is := range present {
		if is {
			n++
		}
	}
	return n
}

func (c *conversation) receive(m *clientMessage, err error) (no *refusal) {
	if err != nil {
		return invalid("Invalid JSON payload received. " + strings.Replace(err.Error(), "json: unknown field", "Unknown name", 1))
	}
	if m.Setup != nil && m.Setup.SessionResumption.Handle != "" {
		if no := c.recall(m.Setup.SessionResumption.Handle); no != nil {
			return no
		}
	}
	c.Do(func() {
		switch {
		case count(m.Setup != nil, m.RealtimeInput != nil, m.ClientContent != nil, m.ToolResponse != nil) != 1:
			no = invalid("A message must have exactly one top-level field.")
		case m.Setup != nil && c.setup == nil:
			no = c.begin(m.Setup)
		case m.Setup != nil, !c.ready:
			no = invalid("Request contains an invalid argument: setup comes first, once, and is then confirmed.")
		case m.ClientContent != nil:
			no = c.addContent(m.ClientContent.Turns, m.ClientContent.TurnComplete)
		case c.seeding:
			no = invalid("Request contains an invalid argument: the history is not complete.")
		case m.ToolResponse != nil:
			no = c.addResults(m.ToolResponse.FunctionResponses)
		}
	})
	if no == nil && m.RealtimeInput != nil {
		return c.input(m.RealtimeInput)
	}
	return no
}

// input runs without the lock, because the script's ears may be slow.
func (c *conversation) input(in *realtimeInput) *refusal {
	manual := c.setup.RealtimeInputConfig.AutomaticActivityDetection.Disabled
	switch {
	case in.MediaChunks != nil:
		return invalid("realtime_input.media_chunks is deprecated. Use audio, video, or text instead.")
	case in.Audio != nil:
		return c.listen(in.Audio.MimeType, in.Audio.Data, manual)
	case in.Text != "":
		c.Do(func() { c.interrupt(); c.Add(llm.RoleUser, in.Text); c.reply() })
	case in.AudioStreamEnd && manual:
		return invalid("audio_stream_end needs automatic activity detection.")
	case in.AudioStreamEnd: // the newer models end no turn on it
	case !manual || in.ActivityStart == nil && in.ActivityEnd == nil:
		return invalid("Activity markers need automatic activity detection to be off.")
	case in.ActivityStart != nil:
		c.marked = nil
		c.speechStarted()
	case len(c.marked) == 0:
		return invalid("Precondition check failed.")
	default:
		c.speechEnded(c.server.script.Hear(media.Clip{Rate: c.rate, PCM: c.marked}))
	}
	return nil
}

func (c *conversation) listen(mimeType string, sound live.Base64, manual bool) *refusal {
	var err error
	if c.ear == nil || mimeType != c.mimeType {
		stated, pcm := strings.CutPrefix(mimeType, "audio/pcm;rate=")
		if mimeType == "audio/pcm" {
			stated, pcm = "16000", true
		}
		if c.rate, _ = strconv.Atoi(stated); !pcm || !live.IsRate(c.rate) {
			return invalid(fmt.Sprintf("Unsupported audio type %q.", mimeType))
		}
		c.mimeType, c.ear = mimeType, c.server.script.NewEar(c.rate)
	}
	if c.pcm, err = media.AppendFromBase64(c.pcm[:0], sound); err != nil {
		return invalid("Invalid audio: " + err.Error())
	}
	if manual {
		c.marked = append(c.marked, c.pcm...)
	} else {
		c.ear.Listen(c.pcm, c.speechStarted, c.speechEnded)
	}
	return nil
}

func (c *conversation) addContent(turns []content, complete bool) *refusal {
	if len(turns) == 0 || c.model.legacy && !c.seeding {
		return invalid("Request contains an invalid argument: client content is empty, or comes too late for this model.")
	}
	if complete {
		c.interrupt()
	}
	for _, turn := range turns {
		role, known := map[string]llm.Role{"user": llm.RoleUser, "model": llm.RoleAssistant}[turn.Role]
		if !known || len(turn.Parts) == 0 {
			return invalid(fmt.Sprintf("A turn with role %q and %d parts is not supported.", turn.Role, len(turn.Parts)))
		}
		for _, part := range turn.Parts {
			switch call, response := part.FunctionCall, part.FunctionResponse; {
			case part.Text != "":
				c.Add(role, part.Text)
			case !c.seeding || !c.model.historyCalls || call == nil && response == nil:
				return invalid("This kind of part is not supported for this model.")
			case call != nil && len(call.Args) > 0 && call.Args[0] != '{':
				return invalid("The arguments of a function call must be an object.")
			case call != nil:
				c.Call(llm.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Args})
			default:
				output, failed, _ := response.outcome()
				if _, open := c.Settle(response.ID, output, failed); !open {
					return invalid("A function response in the history follows no call.")
				}
			}
		}
	}
	if c.seeding {
		c.seeding, c.seeded = !complete, len(c.Messages)
	} else if complete {
		c.reply()
	}
	return nil
}

func (c *conversation) addResults(responses []functionResponse) *refusal {
	var asked bool
	var again []llm.ToolCall
	for _, r := range responses {
		if r.Response == nil {
			return invalid("A function response must be an object.")
		}
		if r.Scheduling != "" && (!c.model.schedules || !slices.Contains([]string{"SILENT", "WHEN_IDLE", "INTERRUPT"}, r.Scheduling)) {
			return invalid("This function response scheduling is not supported for this model.")
		}
		output, failed, vague := r.outcome()
		call, open := c.Settle(r.ID, output, failed)
		if !open || call.Name != r.Name {
			return invalid(fmt.Sprintf("No call of %q is open with the id %q.", r.Name, r.ID))
		}
		if vague {
			again = append(again, llm.ToolCall{Name: call.Name, Arguments: call.Arguments})
		}
		if r.Scheduling == "INTERRUPT" && !c.blocked {
			c.interrupt()
		}
		asked = asked || r.Scheduling != "SILENT"
	}
	switch {
	case len(again) > 0:
		c.call(again)
	case c.blocked && len(c.Open()) == 0:
		c.reply()
	case asked && !c.blocked:
		c.owed++
		c.repay()
	}
	return nil
}
