package audioapi

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/media"
)

var whisperLanguages = strings.Fields(`af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu
	hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv
	sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh`)

// ReadUpload is the emulators' side of Transcribe. Afterwards r.FormValue has the fields.
func ReadUpload(w http.ResponseWriter, r *http.Request) (media.Clip, error) {
	const largest = 25 << 20
	r.Body = http.MaxBytesReader(w, r.Body, largest)
	file, header, err := r.FormFile("file")
	if err != nil {
		return media.Clip{}, fmt.Errorf("file: %w", err)
	}
	defer file.Close()
	switch language := r.FormValue("language"); {
	case path.Ext(header.Filename) != ".wav":
		return media.Clip{}, fmt.Errorf("the name %q does not tell the format", header.Filename)
	case r.FormValue("model") == "":
		return media.Clip{}, errors.New("model is required")
	case language != "" && !slices.Contains(whisperLanguages, language):
		return media.Clip{}, fmt.Errorf("Whisper has no language %q", language)
	}
	return media.ReadWAV(file)
}
