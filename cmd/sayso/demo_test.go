package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

var transports = []string{client.WebRTC, client.WebSocket}

// serveDemo signs in through the link that the demo prints.
func serveDemo(t *testing.T) *server {
	t.Helper()
	s := serve(t, "", "--demo", "--data", t.TempDir())
	s.URL, s.Token, _ = strings.Cut(s.printed(`(http://\S+/#token=\S+)\n`), "/#token=")
	return s.withTools()
}

func TestDemoLinkOpensThePageAndSignsIn(t *testing.T) {
	t.Parallel()
	s := serveDemo(t)
	page, err := http.Get(s.URL)
	must(t, err)
	defer page.Body.Close()
	html, err := io.ReadAll(page.Body)
	must(t, err)
	contains(t, string(html), "<title>Sayso")

	var me struct{ Workspace string }
	s.get("/v1/me", &me)
	equal(t, "the workspace", me.Workspace, "demo")
}

func TestDemoCallWithDecide(t *testing.T) {
	t.Parallel()
	for _, transport := range transports {
		for decision, want := range map[string]struct {
			events, answer, bookings string
			state                    approval.State
			run                      approval.Run
		}{
			"approve": {"tool.started tool.finished", "Booked a session on Monday", "one session: Monday", approval.Approved, approval.Succeeded},
			"deny":    {"tool.finished", "Nothing ran", "no sessions", approval.Denied, approval.NotRun},
		} {
			t.Run(transport+"/"+decision, func(t *testing.T) {
				t.Parallel()
				b := askForSession(t, transport, "--decide", decision)
				b.finish(want.answer, want.bookings)
				b.server.wantApproval(b.card.Approval.ID, want.state, want.run)
				b.wantOrder("call.started approval.requested " + want.events + " call.ended")
				b.wantOrder("approval.requested mic.paused mic.resumed")
			})
		}
	}
}

// --decide answers at once, which cuts the spoken request off, so this card waits.
func TestDemoCallSpeaksTheRequestAtTheCard(t *testing.T) {
	t.Parallel()
	for _, transport := range transports {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			b := askForSession(t, transport)
			reminder := b.event("approval.reminder")
			must(t, b.server.Decide(t.Context(), b.card.Approval.ID, "approve"))
			b.finish("Booked a session on Monday", "one session: Monday")

			const spoken = 10 * time.Second // several times the request's length
			b.wantSpeech(prompts.New(nil, "en", prompts.Wording{}, nil).Text(prompts.Request), b.card.at(), b.card.at()+spoken)
			equal(t, "sound before the reminder", loud(b.between(b.card.at()+spoken, reminder.at()-slack)), false)
		})
	}
}

// slack is how far sound may be from its event on a busy machine.
const slack = 1500 * time.Millisecond

// booking is a call in which the learner has asked the demo for a session.
type booking struct {
	*call
	server *server
	card   event
	out    string
	heard  media.Clip
}

func askForSession(t *testing.T, transport string, flags ...string) *booking {
	t.Helper()
	const words = "book a session on monday"
	speech, err := offline.Speak(t.Context(), words)
	must(t, err)
	var wav bytes.Buffer
	must(t, media.WriteWAV(&wav, speech))
	b := &booking{out: filepath.Join(t.TempDir(), "heard.wav")}
	flags = append(flags, "--transport", transport, "--in", writeFile(t, "speech.wav", wav.Bytes()), "--out", b.out)

	// A starved machine chops up live sound, or misses WebRTC's 3 s. A learner would call again.
	for range 3 {
		b.server = serveDemo(t)
		b.call = b.server.call(flags...)
		used := b.event("call.started").Call.Transport
		b.card = b.await("a card or an apology", func(e event) bool {
			return e.Type == "approval.requested" || e.Message.Final && strings.HasPrefix(e.Message.Text, "Sorry")
		})
		if b.card.Type == "approval.requested" && used == transport {
			card := b.card.Approval
			equal(t, "the card", strings.Join([]string{card.State, card.Run, card.Connector, card.Tool, string(card.Arguments)}, " "),
				`pending not_run planner book_session {"day":"Monday"}`)
			contains(t, b.stdout.String(), `"expires_at"`, `"text":"`+words)
			return b
		}
		t.Logf("over %s, got %s", used, b.card.Type)
		b.signal(os.Interrupt).succeeds()
	}
	t.Fatal("no call on this transport understood the request")
	return nil
}

// finish waits for the answer, asks for the bookings on a second call, hangs up
// with SIGINT, and finds the answer in the recording.
func (b *booking) finish(answer, bookings string) {
	t := b.t
	t.Helper()
	finished, reply := b.event("tool.finished"), b.reply()
	contains(t, reply.Message.Text, answer)

	second := b.server.call("--transport", client.WebSocket, "--text", "list my bookings")
	contains(t, second.event("tool.finished").Step.Result, bookings)
	second.reply()
	second.signal(os.Interrupt).succeeds()

	b.signal(os.Interrupt).succeeds()
	ended := b.event("call.ended")
	equal(t, "the reason", ended.Reason, "hangup")
	var err error
	b.heard, err = readWAV(b.out)
	must(t, err)
	if length := b.heard.Duration(); length < ended.at() || length > ended.at()+5*slack {
		t.Fatalf("the recording lasts %v, and the call %v", length, ended.at())
	}
	b.wantSpeech(reply.Message.Text, finished.at(), reply.at()+slack)
	equal(t, "sound after the answer", loud(b.between(reply.at()+slack, b.heard.Duration())), false)
}

// wantOrder checks the order and number of the events whose types are in want.
func (b *booking) wantOrder(want string) {
	b.t.Helper()
	var got []string
	for _, e := range b.events() {
		if slices.Contains(strings.Fields(want), e.Type) || e.Type == "error" {
			got = append(got, e.Type)
		}
	}
	equal(b.t, "the order of events", strings.Join(got, " "), want)
}

func (b *booking) between(from, to time.Duration) []int16 {
	end := min(media.Samples(to, b.heard.Rate), len(b.heard.PCM))
	return b.heard.PCM[min(media.Samples(from, b.heard.Rate), end):end]
}

func loud(pcm []int16) bool { return media.Level(pcm) > 10 }

// wantSpeech recognises a sentence in part of the recording.
func (b *booking) wantSpeech(sentence string, from, to time.Duration) {
	b.t.Helper()
	// Where sound came late, the recording has a hole of exact zeros.
	clip := media.Clip{Rate: b.heard.Rate}
	for piece := range slices.Chunk(b.between(from, to), media.Samples(time.Millisecond, clip.Rate)) {
		if media.Level(piece) > 0 {
			clip.PCM = append(clip.PCM, piece...)
		}
	}
	heard, err := offline.Recognize(b.t.Context(), clip, sentence)
	must(b.t, err)
	if heard != sentence {
		b.t.Fatalf("%q is not in the recording from %v to %v", sentence, from, to)
	}
}
