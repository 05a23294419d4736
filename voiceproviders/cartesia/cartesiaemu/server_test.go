package cartesiaemu_test

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia/cartesiaemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

var script = emulator.Script{Hear: func(media.Clip) string { return "book it" }}

func TestCartesiasSDKIsServed(t *testing.T) {
	emu := cartesiaemu.New(script)
	server := httptest.NewTLSServer(emu) // the SDK reaches Sonic only over TLS
	defer server.Close()
	defer emu.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	var wav bytes.Buffer
	_ = media.WriteWAV(&wav, media.Clip{Rate: 16000, PCM: make([]int16, 160)})

	cmd := testkit.Node(t, "cartesia.mjs", server.URL, emulator.Key, base64.StdEncoding.EncodeToString(wav.Bytes()))
	cmd.Env = append(os.Environ(), "NODE_EXTRA_CA_CERTS="+authority)
	out, err := cmd.CombinedOutput()
	const want = `{"turns":["connected","turn.start","turn.update book","turn.eager_end book","turn.resume","turn.update book it","turn.end book it"],` +
		`"words":["Good","morning,","Ada."],"audioBytes":36000,"batch":"book it"}`
	if err != nil || strings.TrimSpace(string(out)) != want || len(emu.Violations()) > 0 {
		t.Errorf("%v\n%s\n%q", err, out, emu.Violations())
	}
}

func TestBreachesAreRecorded(t *testing.T) {
	const (
		ink   = "/stt/turns/websocket?model=ink-2&encoding=pcm_s16le&sample_rate=16000"
		sonic = "/tts/websocket"
		open  = `{"context_id":"c","model_id":"sonic-3.6","voice":"v","transcript":"Hi ","continue":true,` +
			`"output_format":{"container":"raw","encoding":"pcm_s16le","sample_rate":24000}}`
	)
	with := func(old, replacement string) string { return strings.Replace(open, old, replacement, 1) }
	for _, test := range []struct {
		want, path string
		frames     []string // "" is a pause
	}{
		{"version", sonic + "?cartesia_version=2024-06-10", nil},
		{"required", "/stt/turns/websocket?model=ink-2", nil},
		{"order", ink + "&turn_start_threshold=0.5&turn_eager_end_threshold=0.6", nil},
		{"not a command", ink, []string{"finalize"}},
		{"voice id", sonic, []string{with(`"v"`, `{"embedding":[1]}`)}},
		{"output_format", sonic, []string{with("raw", "wav")}},
		{"both", sonic, []string{with("{", `{"language":"en","locale":"en-GB",`)}},
		{"out of range", sonic, []string{with("{", `{"max_buffer_delay_ms":6000,`)}},
		{"no word", sonic, []string{with("Hi ", "...")}},
		{"changed", sonic, []string{open, with("24000", "16000")}},
		{"finished", sonic, []string{with("true", "false"), open}},
		{"cancelled", sonic, []string{open, `{"context_id":"c","cancel":true}`, open}},
		{"expired", sonic, []string{open, "", open}},
	} {
		synctest.Test(t, func(t *testing.T) {
			emu, network := cartesiaemu.New(script), new(testkit.Network)
			defer emu.Close()
			header := http.Header{"X-Api-Key": {emulator.Key}, "Cartesia-Version": {"2026-08-14"}}
			if conn, err := socket.Dial(t.Context(), network.Dial, "ws://"+network.Serve(t, emu)+test.path, header); err == nil {
				defer conn.Close()
				for _, frame := range test.frames {
					if frame == "" {
						time.Sleep(2 * time.Second)
					} else {
						_ = conn.SendText([]byte(frame))
					}
				}
			}
			synctest.Wait()
			if got := emu.Violations(); len(got) != 1 || !strings.Contains(got[0], test.want) {
				t.Errorf("%s: got %q", test.want, got)
			}
		})
	}
}
