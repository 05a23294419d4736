package scenarios

import (
	"net/http"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

// What happens where one conversation, session or medium gives way to another.

func TestAnswerStillPlayingWhenTheCallTurnsToTextCanBeRead(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		s.model.Say(words(10 * time.Second))
		c.ask()
		time.Sleep(time.Second)
		s.do(http.MethodPost, "/v1/calls/"+c.Info.ID+"/continue-in-text", nil, nil)
		s.wantStored(c.thread, "user: "+said, "assistant: "+words(10*time.Second))
	})
}

func TestAnswerBrokenOffByTheTurnToTextIsCarriedOn(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		page := s.openTab(c.thread, "page")
		s.model.Say(words(10 * time.Second))
		s.model.Say("And the rest.")
		c.ask()
		time.Sleep(2 * time.Second)
		s.do(http.MethodPost, "/v1/calls/"+c.Info.ID+"/continue-in-text", nil, nil)
		page.says("assistant", "And the rest.")
	}, speaksInRealTime)
}

func TestMessageToADroppedCallIsAnsweredInText(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		page := s.openTab(c.thread, "page")
		id := c.askForEmail()
		c.setOffline(true)
		time.Sleep(time.Second)
		s.decide(id, "approve")
		page.send("Are you there?")
		page.says("assistant", "Okay.")
		s.wantRuns()
	})
}

func TestProviderFailureDoesNotStandInForAResume(t *testing.T) {
	on(t, []string{"openai"}, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		c.setOffline(true)
		time.Sleep(time.Second)
		s.decide(id, "approve")
		s.emulator.SetDown(true)
		s.emulator.Drop()
		time.Sleep(11 * time.Second)
		s.wantApproval(id, approval.Approved, approval.NotRun)
		s.wantRuns()
	})
}

func TestToolStillRunningReachesTheNextConversation(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(book, `{}`)
		s.decide(page.card(), "approve")
		page.next("tool.started")
		s.model.Say("It is booked.")
		s.call(client.CallOptions{ThreadID: page.thread}).says("assistant", "It is booked.")
		s.wantContext("Slot booked.")
	})
}

func TestHangUpWhileTheGateWaitsForTheDatabase(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		c.setOffline(true)
		time.Sleep(time.Second)
		s.decide(id, "approve")
		time.Sleep(time.Second)
		release := s.holdDatabase()
		c.setOffline(false)
		c.next("call.resumed")
		time.Sleep(time.Second)
		_ = c.Send(map[string]string{"type": "hangup"})
		time.Sleep(time.Second)
		release()
		s.wantRuns()
		s.wantApproval(id, approval.Approved, approval.NotRun)
	})
}

func TestProviderThatFailsEveryReplyIsReplaced(t *testing.T) {
	on(t, []string{"cartesia"}, func(s *scene) {
		s.chat.Set(llmemu.Options{Down: true})
		c := s.call()
		c.ask()
		c.says("notice", "internal error")
		c.ask()
		c.says("assistant", "Okay.")
		equal(s, "the provider", c.next("call.updated").Call.Provider, "xAI")
	}, func(s *scene) { s.addVoice("xai") })
}

func TestLateTranscriptsKeepTheirPlaces(t *testing.T) {
	on(t, []string{"openai"}, func(s *scene) {
		c := s.call()
		for _, frame := range []string{
			`{"type":"input_audio_buffer.speech_started","item_id":"u1"}`, `{"type":"input_audio_buffer.speech_stopped","item_id":"u1"}`,
			`{"type":"input_audio_buffer.speech_started","item_id":"u2"}`, `{"type":"input_audio_buffer.speech_stopped","item_id":"u2"}`,
			`{"type":"response.created","response":{"id":"r"}}`,
			`{"type":"response.output_audio_transcript.delta","response_id":"r","item_id":"a","delta":"The answer."}`,
			`{"type":"conversation.item.input_audio_transcription.completed","item_id":"u1","transcript":"One half"}`,
			`{"type":"conversation.item.input_audio_transcription.completed","item_id":"u2","transcript":"and the other."}`,
			`{"type":"response.done","response":{"id":"r","status":"completed"}}`,
		} {
			s.emulator.(*openaiemu.Server).Inject(frame)
		}
		c.says("assistant", "The answer.")
		s.wantStored(c.thread, "user: One half", "user: and the other.", "assistant: The answer.")
	})
}
