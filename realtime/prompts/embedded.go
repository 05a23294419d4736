package prompts

import (
	"bytes"
	"embed"
	"encoding/json"
	"strings"

	"github.com/sayso-voice/sayso/media"
)

//go:generate go run record.go

// The wordings other than English are model-translated.
//
//go:embed wording.json recordings
var files embed.FS

// builtIn returns the default wording and recordings for a BCP 47 tag, and the
// language that they are in: the tag's own, or else English.
func builtIn(tag string) (language string, texts [kinds]string, clips [kinds]media.Clip) {
	var wordings map[string]map[string]string
	data, _ := files.ReadFile("wording.json")
	must(json.Unmarshal(data, &wordings))

	language = tag
	base, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(tag, "_", "-")), "-")
	if _, ok := wordings[base]; !ok {
		language, base = "en", "en"
	}
	for kind, name := range [kinds]string{Request: "request", Reminder: "reminder", Question: "question"} {
		data, _ := files.ReadFile("recordings/" + base + "-" + name + ".wav")
		clip, err := media.ReadWAV(bytes.NewReader(data))
		must(err)
		texts[kind], clips[kind] = wordings[base][name], clip
	}
	return language, texts, clips
}

// must is for the embedded files, which only a broken build can lack.
func must(err error) {
	if err != nil {
		panic("prompts: " + err.Error())
	}
}
