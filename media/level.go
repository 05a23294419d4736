package media

import (
	"math"
	"slices"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"
)

// Browsers say in each packet's header how loud it is (RFC 6464), in dB below full scale.
const (
	levelBits = 0x7f
	// faintLevel and beyond is under any voice.
	faintLevel = 60
)

// RegisterLevels has a connection's audio packets carry their level.
func RegisterLevels(engine *webrtc.MediaEngine) error {
	return engine.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: sdp.AudioLevelURI}, webrtc.RTPCodecTypeAudio)
}

// LevelID is the header extension that was agreed for the level, or 0.
func LevelID(agreed webrtc.RTPParameters) uint8 {
	at := slices.IndexFunc(agreed.HeaderExtensions, func(e webrtc.RTPHeaderExtensionParameter) bool { return e.URI == sdp.AudioLevelURI })
	if at < 0 {
		return 0
	}
	return uint8(agreed.HeaderExtensions[at].ID)
}

// LevelHeader is the extension's value for a frame.
func LevelHeader(pcm []int16) []byte {
	return []byte{byte(min(levelBits, -20*math.Log10(Level(pcm)/(math.MaxInt16+1))))}
}

func isFaint(header []byte) bool { return len(header) > 0 && header[0]&levelBits >= faintLevel }
