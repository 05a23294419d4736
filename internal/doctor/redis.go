package doctor

import (
	"context"

	"github.com/sayso-voice/sayso/internal/cluster"
)

func (d Doctor) checkRedis(ctx context.Context, r *report) {
	took, err := cluster.CheckRedis(ctx, d.Config.Redis)
	if err != nil {
		r.fail(err, "check the redis setting, that Redis is running, and that this user may use the channels and keys that begin with sayso:.")
		return
	}
	r.note("A message went out and came back in %.1f ms.", took.Seconds()*1000)
}
