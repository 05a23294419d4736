package prompts

import (
	"bytes"
	"embed"
	"encoding/json"
	"strings"
	"sync"

	"github.com/sayso-voice/sayso/media"
)

//go:generate go run record.go

// The wordings other than English are model-translated.
//
//go:embed wording.json recordings
var files embed.FS

// recording is the default prompts of one language.
type recording struct {
	texts [kinds]string
	clips [kinds]media.Clip
}

// recordings decodes a language when it is first asked for. All its assistants share the sound.
var recordings = sync.OnceValue(func() map[string]func() recording {
	var wordings map[string]map[string]string
	data, _ := files.ReadFile("wording.json")
	must(json.Unmarshal(data, &wordings))
	all := map[string]func() recording{}
	for language, wording := range wordings {
		all[language] = sync.OnceValue(func() recording { return load(language, wording) })
	}
	return all
})

func load(language string, wording map[string]string) (r recording) {
	for kind, name := range [kinds]string{Request: "request", Reminder: "reminder", Question: "question"} {
		data, _ := files.ReadFile("recordings/" + language + "-" + name + ".wav")
		clip, err := media.ReadWAV(bytes.NewReader(data))
		must(err)
		r.texts[kind], r.clips[kind] = wording[name], clip
	}
	return r
}

// builtIn returns the default wording and recordings for a BCP 47 tag, and the
// language that they are in: the tag's own, or else English.
func builtIn(tag string) (language string, texts [kinds]string, clips [kinds]media.Clip) {
	base, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(tag, "_", "-")), "-")
	if recordings()[base] == nil {
		tag, base = "en", "en"
	}
	r := recordings()[base]()
	return tag, r.texts, r.clips
}

// must is for the embedded files, which only a broken build can lack.
func must(err error) {
	if err != nil {
		panic("prompts: " + err.Error())
	}
}
