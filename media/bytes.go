//go:build !(mips || mips64 || ppc64 || s390x)

package media

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/segmentio/asm/base64"
)

// bytesOf is pcm's own memory. The build line leaves out the processors on which that is not little-endian.
func bytesOf(pcm []int16) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(pcm))), 2*len(pcm)) //nolint:gosec // the same extent
}

// extend lengthens s by n elements, which hold anything.
func extend[T any](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

func oddLength(bytes int) error {
	return fmt.Errorf("16-bit PCM cannot have an odd length (%d bytes)", bytes)
}

// AppendBytes appends pcm as little-endian bytes.
func AppendBytes(dst []byte, pcm []int16) []byte { return append(dst, bytesOf(pcm)...) }

// AppendSamples appends the samples in little-endian bytes.
func AppendSamples(dst []int16, le []byte) ([]int16, error) {
	if len(le)%2 != 0 {
		return dst, oddLength(len(le))
	}
	out := extend(dst, len(le)/2)
	copy(bytesOf(out[len(dst):]), le)
	return out, nil
}

// AppendBase64 appends pcm as little-endian bytes in standard base64.
func AppendBase64(dst []byte, pcm []int16) []byte {
	out := extend(dst, base64.StdEncoding.EncodedLen(2*len(pcm)))
	base64.StdEncoding.Encode(out[len(dst):], bytesOf(pcm))
	return out
}

// AppendFromBase64 undoes AppendBase64. On an error, dst comes back as it was.
func AppendFromBase64(dst []int16, b64 []byte) ([]int16, error) {
	out := extend(dst, base64.StdEncoding.DecodedLen(len(b64))/2+1)
	n, err := base64.StdEncoding.Decode(bytesOf(out[len(dst):]), b64)
	switch {
	case err != nil:
		return dst, fmt.Errorf("audio is not base64: %w", err)
	case n%2 != 0:
		return dst, oddLength(n)
	}
	return out[:len(dst)+n/2], nil
}
