package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// quietRedis sends the library's own messages, one for each failed dial, to the debug log.
var quietRedis = sync.OnceFunc(func() { redis.SetLogger(debugLog{}) })

type debugLog struct{}

func (debugLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// Redis is nil on a node that runs alone. It may be away at any time, and fails fast.
// Node does not name the client's type, which would slow the compiling of every package that uses a Node.
func Redis(n *Node) redis.UniversalClient {
	client, _ := n.redis.(redis.UniversalClient)
	return client
}

// OpenRedis returns a client for the redis setting, without connecting. The URL is
// go-redis's own. With master_name it is a Sentinel's; with addr, or the scheme
// redis+cluster, it is a Cluster's. Errors never repeat it, since it may hold a password.
func OpenRedis(address string) (redis.UniversalClient, error) {
	quietRedis()
	client, err := openRedis(address)
	if err == nil {
		return client, nil
	}
	if _, option, found := strings.Cut(err.Error(), "unexpected option: "); found && strings.LastIndex(address, "@") < strings.Index(address, "?") {
		return nil, fmt.Errorf("redis: the URL has an unknown option: %s", option)
	}
	return nil, errors.New("redis: the URL cannot be read; expected redis://:password@host:6379/0, with any of / ? # @ % in the password percent-encoded")
}

func openRedis(address string) (redis.UniversalClient, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	var clustered bool
	u.Scheme, clustered = strings.CutSuffix(u.Scheme, "+cluster")
	// Nothing in Redis is worth a wait, and a command that is sent again may count twice.
	impatient := func(retries, dials *int, dial, read *time.Duration, obeysContext *bool) {
		*retries, *dials, *obeysContext = cmp.Or(*retries, -1), cmp.Or(*dials, 1), true
		*dial, *read = cmp.Or(*dial, dialTime), cmp.Or(*read, dialTime)
	}
	// These would have the client dial whatever address a server suggests.
	noHandoffs := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch query := u.Query(); {
	case query.Has("master_name"):
		o, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, err
		}
		impatient(&o.MaxRetries, &o.DialerRetries, &o.DialTimeout, &o.ReadTimeout, &o.ContextTimeoutEnabled)
		o.Username, o.Password = cmp.Or(o.Username, o.SentinelUsername), cmp.Or(o.Password, o.SentinelPassword)
		return redis.NewFailoverClient(o), nil
	case clustered || query.Has("addr"):
		o, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		impatient(&o.MaxRetries, &o.DialerRetries, &o.DialTimeout, &o.ReadTimeout, &o.ContextTimeoutEnabled)
		o.MaintNotificationsConfig = noHandoffs
		return redis.NewClusterClient(o), nil
	}
	o, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	impatient(&o.MaxRetries, &o.DialerRetries, &o.DialTimeout, &o.ReadTimeout, &o.ContextTimeoutEnabled)
	o.MaintNotificationsConfig = noHandoffs
	return redis.NewClient(o), nil
}

// CheckRedis does all that a node needs of Redis, and returns how long a message took.
func CheckRedis(ctx context.Context, address string) (time.Duration, error) {
	client, err := OpenRedis(address)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	name := "sayso:check:" + rand.Text()
	if err := client.Set(ctx, name, "", time.Minute).Err(); err != nil {
		return 0, err
	}
	defer client.Del(ctx, name)
	listener := client.Subscribe(ctx, name)
	defer listener.Close()
	if _, err := listener.ReceiveTimeout(ctx, queryTime); err != nil {
		return 0, err
	}
	began := time.Now()
	if err = client.Publish(ctx, name, "").Err(); err == nil {
		_, err = listener.ReceiveTimeout(ctx, queryTime)
	}
	return time.Since(began), err
}
