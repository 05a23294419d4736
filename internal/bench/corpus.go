package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

// Debian's asterisk-core-sounds-en-g722: prompts recorded by Allison Smith, CC BY-SA 3.0.
const (
	promptTexts  = "/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz"
	promptSounds = "/usr/share/asterisk/sounds/en_US_f_Allison"
	speechModel  = "/usr/share/pocketsphinx/model/en-us"
)

// sentence is a piece of real recorded speech.
type sentence struct {
	words []string
	pcm   []int16
}

var plainPrompt, word = regexp.MustCompile(`^([\w-]+): ([A-Za-z ,.?']+)$`), regexp.MustCompile(`[a-z']+`)

// loadSentences returns the first prompts that are whole sentences with no digit or sign in them.
func loadSentences(ctx context.Context, count int) (all []sentence, err error) {
	file, err := os.Open(promptTexts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	texts, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(texts); len(all) < count && lines.Scan(); {
		prompt := plainPrompt.FindStringSubmatch(lines.Text())
		if prompt == nil {
			continue
		}
		s := sentence{words: word.FindAllString(strings.ToLower(prompt[2]), -1)}
		if len(s.words) < 8 || len(s.words) > 20 {
			continue
		}
		raw, err := command(ctx, "ffmpeg", "-f", "g722", "-i", filepath.Join(promptSounds, prompt[1]+".g722"), "-ar", strconv.Itoa(client.Rate), "-f", "s16le", "-").Output()
		if err == nil {
			s.pcm, err = media.AppendSamples(nil, raw)
		}
		if err != nil {
			return nil, fmt.Errorf("decoding %s with ffmpeg: %w", prompt[1], err)
		}
		all = append(all, s)
	}
	return all, nil
}

// wordAccuracy has the recogniser take down each sentence as it was heard. It
// uses the general language model, and a dictionary of the words that occur.
func wordAccuracy(ctx context.Context, said []sentence, heard [][]int16) (float64, error) {
	folder, err := os.MkdirTemp("", "sayso-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	dictionary, err := os.ReadFile(filepath.Join(speechModel, "cmudict-en-us.dict"))
	if err != nil {
		return 0, err
	}
	files, known, words := map[string][]byte{}, map[string]bool{}, 0
	for i, s := range said {
		files[fmt.Sprint(i, ".raw")] = media.AppendBytes(nil, media.Clip{Rate: client.Rate, PCM: heard[i]}.Resampled(16000).PCM)
		files["list"] = fmt.Appendln(files["list"], i)
		for _, w := range s.words {
			known[w], words = true, words+1
		}
	}
	for entry := range strings.Lines(string(dictionary)) {
		if known[entry[:strings.IndexAny(entry, " (")]] {
			files["dictionary"] = append(files["dictionary"], entry...)
		}
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			return 0, err
		}
	}
	recognise := command(ctx, "pocketsphinx_batch", "-adcin", "yes", "-cepdir", ".", "-cepext", ".raw", "-ctl", "list", "-dict", "dictionary",
		"-hmm", filepath.Join(speechModel, "en-us"), "-lm", filepath.Join(speechModel, "en-us.lm.bin"), "-hyp", "/dev/stdout")
	recognise.Dir = folder
	out, err := recognise.Output()
	lines := slices.Collect(strings.Lines(string(out)))
	if err != nil || len(lines) != len(said) {
		return 0, fmt.Errorf("the recogniser gave %d of %d sentences: %v", len(lines), len(said), err)
	}
	wrong := 0
	for i, line := range lines {
		wrong += offline.WordDistance(said[i].words, word.FindAllString(line, -1))
	}
	return 1 - float64(wrong)/float64(words), nil
}
