package media

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// The encodings that a WAV file's format chunk can name.
const (
	wavPCM        = 1
	wavFloat      = 3
	wavALaw       = 6
	wavMuLaw      = 7
	wavExtensible = 0xFFFE
)

// wavFormat is the fixed part of the format chunk.
type wavFormat struct {
	Encoding, Channels uint16
	Rate, ByteRate     uint32
	BlockSize, Bits    uint16
}

// ReadWAV reads integer, floating-point or G.711 sound and mixes it to mono.
// A file that was streamed or cut short gives the sound that it holds.
func ReadWAV(r io.Reader) (Clip, error) {
	var header [12]byte
	if _, err := io.ReadFull(r, header[:]); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return Clip{}, err
	}
	if !slices.Contains([]string{"RIFF", "RF64", "BW64"}, string(header[:4])) || string(header[8:]) != "WAVE" {
		return Clip{}, errors.New("not a WAV file: it does not start with a RIFF WAVE header; convert it to 16-bit PCM WAV")
	}
	rest, err := io.ReadAll(r)
	if err != nil {
		return Clip{}, err
	}
	var format, data []byte
	var longData uint64 // RF64 gives the data's length in a chunk of its own
	for len(rest) >= 8 && (format == nil || data == nil) {
		id, size := string(rest[:4]), uint64(binary.LittleEndian.Uint32(rest[4:]))
		rest = rest[8:]
		if id == "data" && size == math.MaxUint32 {
			size = longData
		}
		// A writer that cannot seek leaves the length at zero, or makes it huge.
		if size > uint64(len(rest)) || (id == "data" && size == 0 && !startsWithChunk(rest)) {
			size = uint64(len(rest))
		}
		switch {
		case id == "ds64" && size >= 16:
			longData = binary.LittleEndian.Uint64(rest[8:])
		case id == "fmt ":
			format = rest[:size]
		case id == "data":
			data = rest[:size]
		}
		rest = rest[min(size+size%2, uint64(len(rest))):]
	}
	if data == nil {
		return Clip{}, errors.New("the WAV file has no data chunk")
	}
	return decodeWAV(format, data)
}

// startsWithChunk tells the tags behind an empty recording from sound: they have a name, and a length that fits.
func startsWithChunk(b []byte) bool {
	return len(b) >= 8 && int64(binary.LittleEndian.Uint32(b[4:])) <= int64(len(b)-8) &&
		!slices.ContainsFunc(b[:4], func(c byte) bool { return c < ' ' || c > '~' })
}

func decodeWAV(format, data []byte) (Clip, error) {
	var f wavFormat
	if _, err := binary.Decode(format, binary.LittleEndian, &f); err != nil {
		return Clip{}, errors.New("the WAV file has no complete format chunk")
	}
	if f.Encoding == wavExtensible && len(format) >= 26 {
		f.Encoding = binary.LittleEndian.Uint16(format[24:])
	}
	if f.Channels == 0 || f.Rate < lowestRate || f.Rate > highestRate {
		return Clip{}, fmt.Errorf("the WAV file claims %d channels at %d Hz", f.Channels, f.Rate)
	}
	width := max(int(f.BlockSize/f.Channels), (int(f.Bits)+7)/8) // some writers leave the channels out of the block's size
	sample := wavSampleReader(f.Encoding, width)
	if sample == nil {
		return Clip{}, fmt.Errorf("the WAV file's encoding (format %#x, %d bits) is not supported: save it as 16-bit PCM", f.Encoding, f.Bits)
	}
	block := width * int(f.Channels)
	pcm := make([]int16, len(data)/block)
	for i := range pcm {
		var sum float64
		for b := range slices.Chunk(data[i*block:][:block], width) {
			sum += sample(b)
		}
		if !math.IsNaN(sum) {
			pcm[i] = toSample(sum / float64(f.Channels))
		}
	}
	return Clip{Rate: int(f.Rate), PCM: pcm}, nil
}

// wavSampleReader returns what puts one sample on the 16-bit scale, or nil.
func wavSampleReader(encoding uint16, width int) func([]byte) float64 {
	le := binary.LittleEndian
	switch {
	case encoding == wavPCM && width == 1:
		return func(b []byte) float64 { return (float64(b[0]) - 128) * 256 }
	case encoding == wavPCM && width >= 2 && width <= 4:
		return func(b []byte) float64 { return float64(int16(le.Uint16(b[width-2:]))) }
	case encoding == wavFloat && width == 4:
		return func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) * 32768 }
	case encoding == wavFloat && width == 8:
		return func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) * 32768 }
	case encoding == wavMuLaw && width == 1:
		return func(b []byte) float64 {
			code := int(^b[0])
			return float64((1 - code>>7*2) * ((code&15<<3+132)<<(code>>4&7) - 132))
		}
	case encoding == wavALaw && width == 1:
		return func(b []byte) float64 {
			code := int(b[0] ^ 0x55)
			size := code&15<<4 + 8
			if segment := code >> 4 & 7; segment > 0 {
				size = (size + 256) << (segment - 1)
			}
			return float64((code>>7*2 - 1) * size)
		}
	}
	return nil
}

// WriteWAV writes the clip as 16-bit mono PCM.
func WriteWAV(w io.Writer, c Clip) error {
	const headerAfterSize = 36
	le, size := binary.LittleEndian, uint32(2*len(c.PCM))
	file := le.AppendUint32([]byte("RIFF"), headerAfterSize+size)
	file = le.AppendUint32(append(file, "WAVEfmt "...), 16)
	file, err := binary.Append(file, le, wavFormat{wavPCM, 1, uint32(c.Rate), uint32(2 * c.Rate), 2, 16})
	if err != nil {
		return err
	}
	file = le.AppendUint32(append(file, "data"...), size)
	_, err = w.Write(AppendBytes(file, c.PCM))
	return err
}
