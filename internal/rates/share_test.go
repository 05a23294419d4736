package rates

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sayso-voice/sayso/internal/testkit/services"
)

func TestNodesShareCountsAndOutliveRedis(t *testing.T) {
	server := services.NewRedis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: server.Password})
	defer client.Close()
	a, b := New([]byte("secret")), New([]byte("secret"))
	defer Share(a, client, "rates")()
	defer Share(b, client, "rates")()

	keys := 0
	wantShared := func() {
		t.Helper()
		// News from before a node has subscribed is lost, so each try has a key of its own.
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); keys++ {
			claim := Claim{hourly, strconv.Itoa(keys)}
			granted(a, 2, claim)
			time.Sleep(2 * tellEvery)
			if granted(b, 9, claim) == 1 {
				keys++
				return
			}
		}
		t.Fatal("one node never heard of the other's count")
	}
	wantShared()
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if got := granted(a, 9, Claim{hourly, "alone"}); got != hourly.Burst {
		t.Errorf("%d were granted without Redis", got)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	wantShared()
}
