package xaiemu_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestTheAISDKHoldsAConversation(t *testing.T) {
	var model voicetest.Model
	model.Say("", llm.ToolCall{Name: "book", Arguments: []byte(`{"day":1}`)})
	model.Say("It is booked.")
	emu := xaiemu.New(emulator.Script{Model: &model, Hear: func(media.Clip) string { return "book Monday" }})
	server := httptest.NewServer(emu)
	defer server.Close()
	defer emu.Close()

	out, err := testkit.Node(t, "xai.mjs", server.URL+"/v1", emulator.Key).CombinedOutput()
	const want = `{"heard":"book Monday","said":"It is booked.","call":"book {\"day\":1}","audioBytes":36000,"outputTokens":3}`
	if err != nil || !strings.Contains(string(out), want) {
		t.Fatalf("%v: %s", err, out)
	}
	if got := model.Context(); !slices.Equal(got, []string{"user: book Monday", `call: book {"day":1}`, "tool: booked"}) || len(emu.Violations()) > 0 {
		t.Errorf("the model saw %q; violations: %q", got, emu.Violations())
	}
}
