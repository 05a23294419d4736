package offline

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/media"
)

const (
	recognizer      = "pocketsphinx_batch"
	synthesizer     = "flite"
	defaultModelDir = "/usr/share/pocketsphinx/model/en-us"

	// longestRun bounds one run of a program, and its wait for a turn.
	longestRun = 30 * time.Second
)

// programs runs pocketsphinx and flite, one short-lived process for each piece of
// work, and no more at once than there are cores.
type programs struct {
	modelDir string
	slots    chan struct{}
}

func newPrograms(modelDir string) programs {
	return programs{cmp.Or(modelDir, defaultModelDir), make(chan struct{}, runtime.GOMAXPROCS(0))}
}

func (p programs) dictionary() string { return filepath.Join(p.modelDir, "cmudict-en-us.dict") }
func (p programs) acoustics() string  { return filepath.Join(p.modelDir, "en-us") }

func (p programs) installed() error {
	var missing []string
	if _, err := exec.LookPath(recognizer); err != nil {
		missing = append(missing, "pocketsphinx")
	}
	if _, err := os.Stat(filepath.Join(p.acoustics(), "mdef")); err != nil {
		missing = append(missing, "pocketsphinx-en-us")
	}
	if _, err := exec.LookPath(synthesizer); err != nil {
		missing = append(missing, "flite")
	}
	if len(missing) > 0 {
		return fault.New(fault.Unavailable, "Offline speech is not installed; on Debian or Ubuntu, run: apt-get install %s", strings.Join(missing, " "))
	}
	return nil
}

// run starts a program in a folder of its own that holds the inputs, and returns
// the file called "out" that it leaves there. Speech and text travel only in
// these files, never as arguments.
func (p programs) run(ctx context.Context, inputs map[string][]byte, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting to run %s: %w", program, ctx.Err())
	}

	dir, err := os.MkdirTemp("", "sayso-offline-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, data := range inputs {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // constants and the operator's settings
	cmd.Dir = dir
	if log, err := cmd.CombinedOutput(); err != nil {
		log = bytes.TrimSpace(log)
		return nil, fmt.Errorf("%s: %w: %s", program, cmp.Or(ctx.Err(), err), log[bytes.LastIndexByte(log, '\n')+1:])
	}
	return os.ReadFile(filepath.Join(dir, "out"))
}

// typography is what flite, which reads only ASCII, would otherwise stumble on.
var typography = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`, "—", ", ", "–", "-", "…", ".", "_", " ", "<", " ", ">", " ")

func (p *provider) synthesize(ctx context.Context, text string, audio func(rate int, pcm []int16)) error {
	inputs := map[string][]byte{"text": []byte(typography.Replace(text) + "\n")}
	wav, err := p.run(ctx, inputs, synthesizer, "-voice", p.voice, "-f", "text", "-o", "out")
	if err != nil {
		return err
	}
	clip, err := media.ReadWAV(bytes.NewReader(wav))
	if err != nil {
		return fmt.Errorf("%s: %w", synthesizer, err)
	}
	audio(Rate, clip.Resampled(Rate).PCM)
	return nil
}
