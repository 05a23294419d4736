package elevenlabs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// flashLanguages are those of the fast speech models. The rest need the v3 ones.
var flashLanguages = strings.Fields("ar bg cs da de el en es fi fr hi hr hu id it ja ko ms nl no pl pt ro ru sk sv ta tl tr uk vi zh")

// languageCode names a language as agents do. They know one region.
func languageCode(tag string) string {
	if strings.HasPrefix(strings.ToLower(tag), "pt-br") {
		return "pt-br"
	}
	return cmp.Or(remote.Language(tag), "en")
}

func flashSpeaks(language string) bool {
	return slices.Contains(flashLanguages, remote.Language(language))
}

// agentModel is the fastest that speaks a language in a conversation.
func agentModel(language string) string {
	switch {
	case language == "en": // an English agent is refused the multilingual model
		return "eleven_flash_v2"
	case flashSpeaks(language):
		return "eleven_flash_v2_5"
	}
	return "eleven_v3_conversational"
}

// renderModel is the fastest that speaks it outside one.
func renderModel(language string) string {
	if flashSpeaks(language) {
		return "eleven_flash_v2_5"
	}
	return "eleven_v3"
}
