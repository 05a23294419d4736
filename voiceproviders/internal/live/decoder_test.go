package live

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

type sample struct {
	Arguments json.RawMessage
	Sound     Base64 `json:"data"`
	Text      string
}

// Lifting the sound out, and reusing an envelope, must never change what a message means.
func FuzzDecoderAgreesWithJSON(f *testing.F) {
	f.Add([]byte(`{"data":"AAA=","text":"a"}`), []byte(`{"data":"BBB=","text":"a"}`))
	f.Add([]byte(`{"data" : "AAA="}`), []byte(`{"arguments":{"data":"mine"},"data":"AA\/="}`))
	f.Add([]byte(`{"text":"data","data":"AAA="}`), []byte(`{"arguments":{"data":"mine"},"data":"AAA="}`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		decoder := Decoder[sample]{Key: `"data"`, Sound: func(m *sample) *Base64 { return &m.Sound }}
		for _, frame := range [][]byte{first, second, first} {
			var want sample
			if json.Unmarshal(frame, &want) != nil || bytes.ContainsRune(want.Sound, '\uFFFD') {
				_, _ = decoder.Decode(frame) // what is wrong inside the sound is for its own decoder to find
				continue
			}
			if got, err := decoder.Decode(frame); err != nil || !reflect.DeepEqual(*got, want) {
				t.Fatalf("%s: got %q, %v; want %q", frame, got, err, want)
			}
		}
	})
}
