package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
)

type callCmd struct {
	URL       string        `default:"http://127.0.0.1:8080" env:"SAYSO_URL" placeholder:"URL" help:"The server. The default is ${default}."`
	Token     string        `required:"" env:"SAYSO_TOKEN" placeholder:"TOKEN" help:"A learner's token, from \"sayso token\"."`
	Assistant string        `required:"" placeholder:"NAME" help:"Whom to call."`
	Thread    string        `placeholder:"ID" help:"Continue this thread instead of starting one."`
	Transport string        `default:"webrtc" enum:"webrtc,websocket" placeholder:"KIND" help:"websocket, or the default, webrtc, which falls back to websocket if it must."`
	In        string        `type:"existingfile" placeholder:"FILE" help:"A WAV file to play as the microphone. Silence follows."`
	Text      string        `placeholder:"LINE" help:"A line to type once the call has started."`
	Out       string        `type:"path" placeholder:"FILE" help:"Write what was heard to this WAV file, silences included."`
	Duration  time.Duration `placeholder:"TIME" help:"Hang up after this long, such as 60s. Without it, Ctrl-C hangs up."`
	Decide    *string       `enum:"approve,deny" placeholder:"approve|deny" help:"Answer every approval card this way."`
	JSON      bool          `help:"Print each event as a line of JSON."`
}

func (*callCmd) Help() string {
	return `With the demo running in this folder:

	export SAYSO_TOKEN=$(sayso token --workspace demo --user ada)
	sayso call --assistant tutor --text "book a session on monday" \
	  --decide approve --duration 15s`
}

func (c *callCmd) Run(ctx context.Context) (err error) {
	if c.Duration < 0 {
		return errors.New("--duration cannot be negative")
	}
	script := client.Script{
		Assistant: c.Assistant, ThreadID: c.Thread, Transport: c.Transport,
		Text: c.Text, Duration: c.Duration, Events: os.Stdout, JSON: c.JSON,
	}
	if c.Decide != nil {
		script.Decision = *c.Decide
	}
	if c.In != "" {
		if script.In, err = readWAV(c.In); err != nil {
			return fmt.Errorf("--in %s: %w", c.In, err)
		}
	}
	if c.Out != "" {
		out, createErr := os.Create(c.Out)
		if createErr != nil {
			return fmt.Errorf("--out: %w", createErr)
		}
		defer func() { err = errors.Join(err, out.Close()) }()
		script.Out = out
	}
	return (&client.Client{URL: c.URL, Token: c.Token}).Play(ctx, script)
}

func readWAV(path string) (media.Clip, error) {
	if path == "-" {
		return media.ReadWAV(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return media.Clip{}, err
	}
	defer file.Close()
	return media.ReadWAV(file)
}
