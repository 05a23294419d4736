package anamemu

import (
	"bytes"
	_ "embed"
	"errors"
	"io"

	"github.com/pion/webrtc/v4"
	"github.com/pion/webrtc/v4/pkg/media/ivfreader"
)

//go:generate sh face.sh
var (
	//go:embed face.h264
	faceH264 []byte
	//go:embed face.ivf
	faceVP8 []byte
)

// loadClip returns the frames of the face, of which the first is the key frame.
func loadClip(codec string) (frames [][]byte, err error) {
	if codec == webrtc.MimeTypeH264 {
		const delimiter, delimiterBody = "\x00\x00\x00\x01\x09", 1
		for _, frame := range bytes.Split(faceH264, []byte(delimiter))[1:] {
			frames = append(frames, frame[delimiterBody:])
		}
		return frames, nil
	}
	reader, _, err := ivfreader.NewWith(bytes.NewReader(faceVP8))
	for err == nil {
		var frame []byte
		if frame, _, err = reader.ParseNextFrame(); err == nil {
			frames = append(frames, frame)
		}
	}
	if errors.Is(err, io.EOF) {
		return frames, nil
	}
	return nil, err
}
