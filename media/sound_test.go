package media

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBase64AgreesWithTheStandardLibrary(t *testing.T) {
	for _, n := range []int{0, 1, 2, 479, 480, 481, 5000} {
		pcm := tone(440, time.Second, testRate)[:n]
		text := AppendBase64(nil, pcm)
		if string(text) != base64.StdEncoding.EncodeToString(must(binary.Append(nil, binary.LittleEndian, pcm))) {
			t.Errorf("%d samples are encoded wrongly", n)
		}
		if back, err := AppendFromBase64([]int16{7}, text); err != nil || back[0] != 7 || !slices.Equal(back[1:], pcm) {
			t.Errorf("%d samples do not come back: %v", n, err)
		}
	}
	for text, want := range map[string]string{"AA==": "odd length", "@@@@": "not base64", "AAA": "not base64"} {
		if _, err := AppendFromBase64(nil, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzBase64(f *testing.F) {
	whole := AppendBase64(nil, tone(440, FrameTime, testRate))
	for _, text := range [][]byte{nil, whole, whole[:61], slices.Concat(whole[:64], []byte("\n"), whole[64:]), slices.Concat(whole[:40], []byte("===="), whole)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		want, wantErr := base64.StdEncoding.AppendDecode(nil, text)
		got, err := AppendFromBase64(nil, text)
		if valid := wantErr == nil && len(want)%2 == 0; valid != (err == nil) || valid && string(AppendBytes(nil, got)) != string(want) {
			t.Errorf("got %v and %v; the standard library gives %v and %v", got, err, want, wantErr)
		}
	})
}

func TestF11_ResamplingLeavesNoSeams(t *testing.T) {
	const length = 10 * time.Second
	// Clients capture at 44.1 or 48 kHz; providers listen at 16 or 24 and speak at 24.
	for _, rates := range [][2]int{{44100, 16000}, {44100, 24000}, {48000, 16000}, {48000, 24000}, {24000, 16000}, {16000, 24000}, {24000, 44100}, {24000, 48000}} {
		from, to := rates[0], rates[1]
		t.Run(fmt.Sprint(from, "-", to), func(t *testing.T) {
			random, in := rand.New(rand.NewPCG(11, 0)), tone(440, length, from)
			whole := Clip{from, in}.Resampled(to).PCM
			r := NewResampler(from, to)
			var pieced []int16
			for len(in) > 0 {
				n := min(len(in), Samples(5*ms, from)+random.IntN(Samples(195*ms, from)))
				pieced, in = r.Append(pieced, in[:n]), in[n:]
			}
			if pieced = r.Flush(pieced); !slices.Equal(pieced, whole) || len(whole) != Samples(length, to) {
				t.Fatalf("%d samples in pieces, %d in one, or they differ", len(pieced), len(whole))
			}
			ideal := tone(440, length, to)
			for i := 100; i < len(ideal)-100; i++ {
				if d := pieced[i] - ideal[i]; d < -4 || d > 4 {
					t.Fatalf("sample %d is %d, want %d", i, pieced[i], ideal[i])
				}
			}
		})
	}
}

func TestResamplingDoesNotAlias(t *testing.T) {
	if level := Level(Clip{48000, tone(10000, 200*ms, 48000)}.Resampled(16000).PCM[100:3000]); level > 3 {
		t.Errorf("10 kHz survives at 16 kHz with level %.1f", level)
	}
	if got := share(Clip{44101, tone(440, time.Second, 44101)}.Resampled(16000).PCM, 440, 16000); got < 0.999 {
		t.Errorf("from an odd rate, %.4f of the power is at the tone", got)
	}
}

func chunk(id string, size uint32, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte(id), size), body...)
}

func formatChunk(encoding, channels, bits uint16, extension ...byte) []byte {
	body := must(binary.Append(nil, binary.LittleEndian, wavFormat{encoding, channels, 44100, 0, channels * bits / 8, bits}))
	return chunk("fmt ", uint32(len(body)+len(extension)), append(body, extension...))
}

func dataChunk(samples any) []byte {
	body := must(binary.Append(nil, binary.LittleEndian, samples))
	return chunk("data", uint32(len(body)), body)
}

func wavFile(chunks ...[]byte) []byte {
	return append([]byte("RIFF\x00\x00\x00\x00WAVE"), slices.Concat(chunks...)...)
}

func TestReadWAV(t *testing.T) {
	plain, two := formatChunk(wavPCM, 1, 16), []byte{0, 1, 0, 0xFF}
	floatExtension := append([]byte{22, 0, 32, 0, 4, 0, 0, 0, wavFloat, 0}, make([]byte, 14)...)
	for name, c := range map[string]struct {
		file []byte
		want []int16
	}{
		"stereo":          {wavFile(formatChunk(wavPCM, 2, 16), dataChunk([]int16{100, 300, -32768, -32768})), []int16{200, -32768}},
		"8-bit":           {wavFile(formatChunk(wavPCM, 1, 8), dataChunk([]byte{128, 129, 0})), []int16{0, 256, -32768}},
		"24-bit":          {wavFile(formatChunk(wavPCM, 1, 24), dataChunk([]byte{9, 0, 1, 9, 0, 0xFF})), []int16{256, -256}},
		"32-bit":          {wavFile(formatChunk(wavPCM, 1, 32), dataChunk([]int32{5 << 16, -5 << 16})), []int16{5, -5}},
		"double":          {wavFile(formatChunk(wavFloat, 1, 64), dataChunk([]float64{0.5, 2, math.NaN()})), []int16{16384, 32767, 0}},
		"extensible":      {wavFile(formatChunk(wavExtensible, 1, 32, floatExtension...), dataChunk([]float32{-0.25})), []int16{-8192}},
		"mu-law":          {wavFile(formatChunk(wavMuLaw, 1, 8), dataChunk([]byte{0xFF, 0x80, 0})), []int16{0, 32124, -32124}},
		"A-law":           {wavFile(formatChunk(wavALaw, 1, 8), dataChunk([]byte{0xD5, 0xAA, 0x2A})), []int16{8, 32256, -32256}},
		"extra chunks":    {wavFile(chunk("JUNK", 3, []byte("abc\x00")), plain, dataChunk(two), chunk("LIST", 2, two[:2])), []int16{256, -256}},
		"streamed":        {wavFile(plain, chunk("data", math.MaxUint32, two)), []int16{256, -256}},
		"no length":       {wavFile(plain, chunk("data", 0, two)), []int16{256, -256}},
		"RF64 with tags":  {wavFile(chunk("ds64", 16, []byte{8: 4, 15: 0}), plain, chunk("data", math.MaxUint32, two), chunk("LIST", 4, two)), []int16{256, -256}},
		"only tags":       {wavFile(plain, chunk("data", 0, nil), chunk("id3 ", 4, two)), nil},
		"block too small": {wavFile(chunk("fmt ", 16, must(binary.Append(nil, binary.LittleEndian, wavFormat{wavPCM, 2, 44100, 0, 2, 16}))), dataChunk([]int16{100, 300})), []int16{200}},
		"cut short":       {wavFile(plain, chunk("data", 4, two[:3])), []int16{256}},
	} {
		if got, err := ReadWAV(bytes.NewReader(c.file)); err != nil || got.Rate != 44100 || !slices.Equal(got.PCM, c.want) {
			t.Errorf("%s: %v, %v; want %v", name, got, err, c.want)
		}
	}
	for want, file := range map[string][]byte{
		"not a WAV file": []byte("ID3 and then an MP3"),
		"no data chunk":  wavFile(plain),
		"format chunk":   wavFile(dataChunk(two)),
		"0 channels":     wavFile(formatChunk(wavPCM, 0, 16), dataChunk(two)),
		"format 0x11":    wavFile(formatChunk(0x11, 1, 4), dataChunk(two)),
	} {
		if _, err := ReadWAV(bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzWAVRoundTrip(f *testing.F) {
	f.Add(wavFile(formatChunk(wavPCM, 2, 16), dataChunk([]int16{1, 2, 3, 4})))
	f.Add(wavFile(chunk("ds64", 16, make([]byte, 16)), formatChunk(wavExtensible, 1, 8, []byte{8: wavALaw, 23: 0}...), chunk("data", math.MaxUint32, []byte{1})))
	f.Fuzz(func(t *testing.T, file []byte) {
		clip, err := ReadWAV(bytes.NewReader(file))
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := WriteWAV(&written, clip); err != nil {
			t.Fatal(err)
		}
		if back := must(ReadWAV(&written)); back.Rate != clip.Rate || !slices.Equal(back.PCM, clip.PCM) {
			t.Errorf("wrote %v, read %v", clip, back)
		}
	})
}

func packets(pcm []int16, loss int) (all [][]byte) {
	encoder := must(NewEncoder(testRate))
	if err := encoder.ExpectLoss(loss); err != nil {
		panic(err)
	}
	for frame := range slices.Chunk(pcm, Samples(FrameTime, testRate)) {
		all = append(all, slices.Clone(must(encoder.Encode(frame))))
	}
	return all
}

// The header must give the length that libopus finds, or sound would be cut or padded.
func FuzzPacketTime(f *testing.F) {
	for toc := range 256 {
		f.Add([]byte{byte(toc), 2, 0, 0, 0})
	}
	decoder, room := must(NewDecoder(testRate)), make([]int16, Samples(longestPacket, testRate))
	f.Fuzz(func(t *testing.T, packet []byte) {
		length, _ := packetTime(packet)
		if n, err := decoder.codec.Decode(packet, room); err == nil && Duration(n, testRate) != length {
			t.Errorf("% x: %v by the header, %v by libopus", packet, length, Duration(n, testRate))
		}
	})
}

func TestRedundancyRecoversWhatExtrapolationCannot(t *testing.T) {
	// The lost frame is where the pitch changes.
	all := packets(slices.Concat(tone(200, 400*ms, testRate), tone(600, 100*ms, testRate)), 10)
	conceal := func(next []byte) float64 {
		decoder := must(NewDecoder(testRate))
		for _, packet := range all[:20] {
			must(decoder.Decode(packet))
		}
		return share(must(decoder.Conceal(FrameTime, next))[240:], 600, testRate)
	}
	if with, without := conceal(all[21]), conceal(nil); with < 0.5 || without > 0.2 {
		t.Errorf("the new pitch has %.2f of the power with the next packet, %.2f without", with, without)
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, loss := range []int{0, 10} {
		b.Run(fmt.Sprint("loss=", loss), func(b *testing.B) {
			var encoder frameEncoder
			frames := slices.Collect(slices.Chunk(babble(220, time.Second), Samples(FrameTime, testRate)))
			for i := 0; b.Loop(); i++ {
				must(encoder.encode(frame{pcm: frames[i%len(frames)], rate: testRate}, loss))
			}
		})
	}
}
