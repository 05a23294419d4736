package media

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/pion/sdp/v3"
	"github.com/pion/webrtc/v4"
)

// mostSections is audio, video and a data channel, with one to spare.
const mostSections = 4

// checkOffer refuses an offer that cannot carry a call. It takes out the
// client's candidates, so that no address in it is ever contacted.
func checkOffer(text string) (webrtc.SessionDescription, error) {
	var offer sdp.SessionDescription
	if err := offer.UnmarshalString(text); err != nil {
		return webrtc.SessionDescription{}, fmt.Errorf("the offer is not valid SDP: %.200s", err.Error())
	}
	if err := checkSections(&offer); err != nil {
		return webrtc.SessionDescription{}, err
	}
	for _, section := range offer.MediaDescriptions {
		section.Attributes = slices.DeleteFunc(section.Attributes, sdp.Attribute.IsICECandidate)
	}
	clean, err := offer.Marshal()
	return webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: string(clean)}, err
}

func checkSections(offer *sdp.SessionDescription) error {
	if _, lite := offer.Attribute(sdp.AttrKeyICELite); lite {
		return errors.New("the offer is ICE-lite, as the server is: the client must run full ICE")
	}
	if len(offer.MediaDescriptions) > mostSections {
		return fmt.Errorf("the offer has %d media sections; the most is %d", len(offer.MediaDescriptions), mostSections)
	}
	audio := slices.DeleteFunc(slices.Clone(offer.MediaDescriptions), func(m *sdp.MediaDescription) bool {
		return m.MediaName.Media != "audio"
	})
	if len(audio) != 1 {
		return fmt.Errorf("the offer must have one audio section, not %d", len(audio))
	}
	if !slices.ContainsFunc(audio[0].Attributes, func(a sdp.Attribute) bool {
		return a.Key == "rtpmap" && strings.Contains(strings.ToLower(a.Value), " opus/48000")
	}) {
		return errors.New("the offer's audio does not include Opus")
	}
	return nil
}

// advertise adds the public addresses to an answer's candidates. What a NAT
// forwards from them arrives at a local candidate, so pion need not know them.
func advertise(answer *webrtc.SessionDescription, public []netip.Addr, port int) (string, error) {
	if len(public) == 0 {
		return answer.SDP, nil
	}
	parsed, err := answer.Unmarshal()
	if err != nil {
		return "", err
	}
	// Just above pion's own host candidates of each kind (RFC 8445, section 5.1.2).
	const udpPriority, tcpPriority = 127 << 24, 100 << 24
	var candidates []sdp.Attribute
	for i, address := range public {
		candidates = append(candidates,
			sdp.NewAttribute("candidate", fmt.Sprintf("u%d 1 udp %d %s %d typ host", i, udpPriority, address.Unmap(), port)),
			sdp.NewAttribute("candidate", fmt.Sprintf("t%d 1 tcp %d %s %d typ host tcptype passive", i, tcpPriority, address.Unmap(), port)))
	}
	for _, section := range parsed.MediaDescriptions {
		if at := slices.IndexFunc(section.Attributes, sdp.Attribute.IsICECandidate); at >= 0 {
			section.Attributes = slices.Insert(section.Attributes, at, candidates...)
		}
	}
	text, err := parsed.Marshal()
	return string(text), err
}
