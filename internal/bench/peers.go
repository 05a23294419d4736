package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/store"
)

// peerModel is what the peers ask the OpenAI emulator for.
const peerModel = "gpt-realtime-2.1"

func startRelay(ctx context.Context, s services) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	relay := &server{token: "none", ready: "/readyz"}
	return relay, relay.start(ctx, func(listen string) *exec.Cmd {
		return command(ctx, self, "relay", listen, s.voice.URL+"?model="+peerModel)
	})
}

func (b *benchCmd) startAgentsSDK(ctx context.Context, s services) (*server, error) {
	relay := &server{token: "none", ready: "/readyz"}
	return relay, relay.start(ctx, func(listen string) *exec.Cmd {
		return command(ctx, "node", filepath.Join(b.Peers, "openai.mjs"), listen, s.voice.URL+"?model="+peerModel, s.voice.APIKey)
	})
}

const liveKitKey, liveKitSecret = "bench", "a secret of thirty-two letters or more"

// liveKitToken admits a learner to a new room.
func liveKitToken() string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{ // HMAC cannot fail
		"iss": liveKitKey, "sub": "learner", "exp": time.Now().Add(time.Hour).Unix(), "video": object{"roomJoin": true, "room": store.NewID()},
	}).SignedString([]byte(liveKitSecret))
	return token
}

// startLiveKit starts an agent worker, with LiveKit's media server beside it.
func (b *benchCmd) startLiveKit(ctx context.Context, s services) (*server, error) {
	rooms := &server{ready: "/", token: liveKitToken()}
	err := rooms.start(ctx, func(listen string) *exec.Cmd {
		_, port, _ := net.SplitHostPort(listen)
		// Left to itself, it would hand out public STUN servers.
		return command(ctx, b.LiveKit, "--config-body", fmt.Sprintf(`{port: %s, keys: {%s: %s}, logging: {level: warn},
			rtc: {udp_port: 7882, tcp_port: 0, node_ip: %s, use_external_ip: false, stun_servers: ["%[4]s:3478"]}}`, port, liveKitKey, liveKitSecret, ownAddress))
	})
	if err != nil {
		return nil, err
	}
	worker := &server{ready: "/", beside: rooms}
	return worker, worker.start(ctx, func(listen string) *exec.Cmd {
		cmd := command(ctx, "node", filepath.Join(b.Peers, "livekit.mjs"), "start", "--log-level", "warn")
		cmd.Env = append(cmd.Env, "LISTEN="+listen, "MODEL="+peerModel, "LIVEKIT_URL=ws"+strings.TrimPrefix(rooms.url, "http"),
			"LIVEKIT_API_KEY="+liveKitKey, "LIVEKIT_API_SECRET="+liveKitSecret, "LIVEKIT_INFERENCE_URL=http://127.0.0.1:1",
			"OPENAI_API_KEY="+s.voice.APIKey, "OPENAI_BASE_URL="+strings.TrimSuffix(s.voice.URL, "/realtime"))
		return cmd
	})
}
