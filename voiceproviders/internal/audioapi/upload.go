package audioapi

import (
	"errors"
	"fmt"
	"net/http"
	"path"

	"github.com/sayso-voice/sayso/media"
)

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
	case language != Language(language):
		return media.Clip{}, fmt.Errorf("%q is not an ISO 639 language code", language)
	}
	return media.ReadWAV(file)
}
