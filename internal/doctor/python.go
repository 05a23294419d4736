package doctor

import (
	"context"

	"github.com/sayso-voice/sayso/tools/python"
)

// checkPython only warns: the server runs without Python tools.
func (d Doctor) checkPython(ctx context.Context, r *report) {
	sandbox := python.NewSandbox(d.Config.Limits)
	defer sandbox.Close()
	if err := sandbox.Ready(ctx); err != nil {
		r.warn("%v.", err)
		return
	}
	r.note("It starts, so Python tools can run.")
}
