package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/pion/interceptor"
	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

// phone is a WebRTC caller that deals in packets, so that it takes little of the
// machine and costs the same whichever server it calls.
type phone struct {
	mic     *webrtc.TrackLocalStaticRTP
	levelID func() uint8 // once the offer is answered
	onRTP   func(*rtp.Packet)
	path    interceptor.Factory // optional
	sound   [][]int16           // optional: the frames that it will send, so that it can give their levels
	started *moment             // optional: notes the call's start, and leaves it to the owner to ask
	watches bool                // asks for a picture too
	signal  *socket.Conn
	// A LiveKit caller sends on the first connection and receives on the second.
	conns   []*client.Connection
	readers sync.WaitGroup
}

// dialler has a phone call a server whose assistant then starts to talk.
type dialler func(ctx context.Context, s *server, p *phone) error

func (p *phone) connection() (*webrtc.PeerConnection, error) {
	conn, err := client.NewConnection(client.ConnectionOptions{Networks: []webrtc.NetworkType{webrtc.NetworkTypeUDP4}, Path: p.path,
		Read: func(track *webrtc.TrackRemote) {
			for packet, _, err := track.ReadRTP(); err == nil; packet, _, err = track.ReadRTP() {
				p.onRTP(packet)
			}
		}})
	if err != nil {
		return nil, err
	}
	p.conns = append(p.conns, conn)
	return conn.PeerConnection, nil
}

// offer makes the connection that carries the microphone.
func (p *phone) offer() (_ *webrtc.PeerConnection, offer webrtc.SessionDescription, err error) {
	conn, err := p.connection()
	if err == nil {
		p.mic, err = webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: webrtc.MimeTypeOpus}, "microphone", "phone")
	}
	var sender *webrtc.RTPSender
	if err == nil {
		sender, err = conn.AddTrack(p.mic)
		p.levelID = sync.OnceValue(func() uint8 { return media.LevelID(sender.GetParameters().RTPParameters) })
	}
	if err == nil && p.watches {
		_, err = conn.AddTransceiverFromKind(webrtc.RTPCodecTypeVideo, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionRecvonly})
	}
	if err == nil {
		offer, err = conn.CreateOffer(nil)
	}
	if err == nil {
		offer, err = describe(conn, offer)
	}
	return conn, offer, err
}

// describe sets conn's own description, and returns it with its candidates.
func describe(conn *webrtc.PeerConnection, description webrtc.SessionDescription) (webrtc.SessionDescription, error) {
	gathered := webrtc.GatheringCompletePromise(conn)
	if err := conn.SetLocalDescription(description); err != nil {
		return description, err
	}
	<-gathered
	return *conn.LocalDescription(), nil
}

// speak sends the call's nth frame.
func (p *phone) speak(n int, packet []byte) {
	var levelID uint8
	var frame []int16
	if p.sound != nil {
		levelID, frame = p.levelID(), p.sound[n]
	}
	_ = p.mic.WriteRTP(client.MicPacket(n, packet, levelID, frame)) // a failure shows as lost frames
}

// ask has Sayso's assistant start to talk. A failure shows as lost frames.
func (p *phone) ask() { _ = p.signal.SendJSON(object{"type": "text", "text": "Go on."}) }

// follow hands take each JSON message from the server. One that it cannot act on shows as a call with no sound.
func follow[Message any](p *phone, take func(Message)) {
	p.readers.Go(func() {
		for data, _, err := p.signal.Receive(); err == nil; data, _, err = p.signal.Receive() {
			var message Message
			if json.Unmarshal(data, &message) == nil {
				take(message)
			}
		}
	})
}

func (p *phone) hangup() {
	if p.signal != nil {
		_ = p.signal.Close()
	}
	p.readers.Wait()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

func dialSayso(ctx context.Context, s *server, p *phone) error {
	conn, offer, err := p.offer()
	if err != nil {
		return err
	}
	var call struct{ ID string }
	learner := s.stranger()
	if err := learner.Do(ctx, http.MethodPost, "/v1/calls", object{"assistant": assistant}, &call); err != nil {
		return err
	}
	if p.signal, err = learner.Socket(ctx, "/v1/calls/"+call.ID+"/socket"); err != nil {
		return err
	}
	follow(p, func(m struct{ Type, SDP string }) {
		switch m.Type {
		case "webrtc.answer":
			_ = conn.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: m.SDP})
		case "call.started":
			if p.started == nil {
				p.ask()
			} else {
				p.started.first()
			}
		}
	})
	return p.signal.SendJSON(object{"type": "webrtc.offer", "sdp": offer.SDP})
}

// dialLiveKit joins a new room. The server answers in JSON once it has been spoken to in JSON.
func dialLiveKit(ctx context.Context, s *server, p *phone) error {
	sending, offer, sendErr := p.offer()
	receiving, receiveErr := p.connection()
	err := errors.Join(sendErr, receiveErr)
	if err != nil {
		return err
	}
	// In protocol 2 the server offers nothing until there is a track to receive.
	address := "ws" + strings.TrimPrefix(s.beside.url, "http") + "/rtc?protocol=2&auto_subscribe=1&access_token=" + liveKitToken()
	if p.signal, err = socket.Dial(ctx, nil, address, nil); err != nil {
		return err
	}
	type message struct {
		Offer, Answer *webrtc.SessionDescription
		Trickle       *struct{ CandidateInit, Target string }
	}
	follow(p, func(m message) {
		switch {
		case m.Answer != nil:
			_ = sending.SetRemoteDescription(*m.Answer)
		case m.Offer != nil:
			_ = receiving.SetRemoteDescription(*m.Offer)
			answer, _ := receiving.CreateAnswer(nil)
			answer, _ = describe(receiving, answer)
			_ = p.signal.SendJSON(object{"answer": answer})
		case m.Trickle != nil:
			var candidate webrtc.ICECandidateInit
			_ = json.Unmarshal([]byte(m.Trickle.CandidateInit), &candidate)
			_ = map[bool]*webrtc.PeerConnection{false: sending, true: receiving}[m.Trickle.Target == "SUBSCRIBER"].AddICECandidate(candidate)
		}
	})
	return errors.Join(
		p.signal.SendJSON(object{"addTrack": object{"cid": p.mic.ID(), "type": "AUDIO", "source": "MICROPHONE", "disableRed": true}}),
		p.signal.SendJSON(object{"offer": offer}),
	)
}
