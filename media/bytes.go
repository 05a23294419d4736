package media

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
)

// base64Batch samples fill whole base64 groups, so batches join with no padding between.
const base64Batch = 480

// AppendBytes appends pcm as little-endian bytes.
func AppendBytes(dst []byte, pcm []int16) []byte {
	dst = slices.Grow(dst, 2*len(pcm))
	for _, s := range pcm {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(s))
	}
	return dst
}

// AppendSamples appends the samples in little-endian bytes.
func AppendSamples(dst []int16, le []byte) ([]int16, error) {
	if len(le)%2 != 0 {
		return dst, fmt.Errorf("16-bit PCM cannot have an odd length (%d bytes)", len(le))
	}
	dst = slices.Grow(dst, len(le)/2)
	for ; len(le) >= 2; le = le[2:] {
		dst = append(dst, int16(binary.LittleEndian.Uint16(le)))
	}
	return dst, nil
}

// AppendBase64 appends pcm as little-endian bytes in standard base64.
func AppendBase64(dst []byte, pcm []int16) []byte {
	var le [2 * base64Batch]byte
	dst = slices.Grow(dst, base64.StdEncoding.EncodedLen(2*len(pcm)))
	for batch := range slices.Chunk(pcm, base64Batch) {
		dst = base64.StdEncoding.AppendEncode(dst, AppendBytes(le[:0], batch))
	}
	return dst
}

// AppendFromBase64 undoes AppendBase64. On an error, dst comes back as it was.
func AppendFromBase64(dst []int16, b64 []byte) ([]int16, error) {
	var le [2 * base64Batch]byte
	out := slices.Grow(dst, base64.StdEncoding.DecodedLen(len(b64))/2)
	for batch := range slices.Chunk(b64, len(le)/3*4) {
		n, err := base64.StdEncoding.Decode(le[:], batch)
		if err != nil {
			return dst, fmt.Errorf("audio is not base64: %w", err)
		}
		if out, err = AppendSamples(out, le[:n]); err != nil {
			return dst, err
		}
	}
	return out, nil
}
