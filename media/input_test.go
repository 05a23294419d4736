package media

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pion/sdp/v3"
)

// No address that a client names may be contacted, however its offer is written.
func FuzzOffer(f *testing.F) {
	f.Add(strings.Join([]string{"v=0", "o=- 1 1 IN IP4 0.0.0.0", "s=-", "t=0 0", "m=audio 9 UDP/TLS/RTP/SAVPF 111", "c=IN IP4 0.0.0.0",
		"a=rtpmap:111 opus/48000/2", "a=candidate:1 1 udp 1 192.0.2.1 9 typ host", "m=video 9 UDP/TLS/RTP/SAVPF 96", "a=recvonly", ""}, "\r\n"))
	f.Fuzz(func(t *testing.T, text string) {
		checked, err := checkOffer(text)
		var offer sdp.SessionDescription
		if err != nil || offer.UnmarshalString(checked.SDP) != nil {
			return
		}
		for _, section := range offer.MediaDescriptions {
			if candidate, found := section.Attribute(sdp.AttrKeyCandidate); found {
				t.Errorf("the candidate %q is left in %q", candidate, checked.SDP)
			}
		}
	})
}

// A rate of zero stands for Opus. Whatever comes, the provider gets no more than real time and a burst.
func FuzzSocketAudio(f *testing.F) {
	const between = "\n\n"
	f.Add(uint16(0), bytes.Join(packets(tone(440, 3*FrameTime, testRate), 0), []byte(between)))
	f.Add(uint16(44100), append(AppendBytes(nil, tone(440, 2*ms, 44100)), between+"odd"...))
	f.Fuzz(func(t *testing.T, rate uint16, messages []byte) {
		format := Format{Codec: "opus"}
		if rate > 0 {
			format = Format{Codec: "pcm", Rate: min(max(int(rate), lowestSocketRate), highestSocketRate)}
		}
		withRig(t, format, func(t *testing.T, r rig) {
			began := time.Now()
			for message := range bytes.SplitSeq(messages, []byte(between)) {
				_ = r.socket.Receive(message) // a refusal is in order
				time.Sleep(ms)
			}
			if heard, passed := Duration(len(r.heard()), testRate), time.Since(began); heard > passed+longestBurst+longestSlack {
				t.Errorf("the provider got %v of sound in %v", heard, passed)
			}
		})
	})
}

func TestSocketAudioLimits(t *testing.T) {
	s := newStream(t)
	for rate, fits := range map[int]bool{7999: false, 8000: true, 48000: true, 48001: false} {
		if _, err := s.AttachSocket(discardWriter{}, Format{Codec: "pcm", Rate: rate}); fits != (err == nil) {
			t.Errorf("at %d Hz: %v", rate, err)
		}
	}
	socket := must(s.AttachSocket(discardWriter{}, pcm24))
	if at, past := socket.Receive(make([]byte, 2*testRate)), socket.Receive(make([]byte, 2*testRate+2)); at != nil || past == nil {
		t.Errorf("a second of sound: %v; a sample more: %v", at, past)
	}
}
