package llmemu

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
)

func refuseAsBedrock(x *exchange, fault Fault, detail string) (int, any) {
	echo := x.bearer() + " " + x.r.Header.Get("X-Amz-Security-Token")
	r := map[Fault]refusal{
		RateLimit:  {429, "ThrottlingException", "Too many requests, please wait before trying again."},
		Overloaded: {503, "ServiceUnavailableException", "Bedrock is unable to process your request."},
		Retired:    {404, "ResourceNotFoundException", "This model version has reached the end of its life."},
		NoCredit:   {402, "", "Payment is required."},
		SpendLimit: {402, "", "Payment is required."},
		Filtered:   {400, "ValidationException", "Output blocked by content filtering policy"},
		wrongKey:   {403, "AccessDeniedException", "Authentication failed: " + echo},
		invalid:    {400, "ValidationException", detail},
		tooLong:    {400, "ValidationException", "Input is too long for requested model."},
	}[fault]
	x.w.Header().Set("X-Amzn-Errortype", r.code)
	return r.status, object{"message": r.message}
}

// awsEvent sends one message of an AWS event stream: two lengths and their
// checksum, the headers, the payload, and a checksum of it all.
func (x *exchange) awsEvent(class, kind string, v object) {
	const stringValue = 7
	var headers []byte
	for _, h := range [][2]string{{":message-type", class}, {":" + class + "-type", kind}, {":content-type", "application/json"}} {
		headers = append(append(headers, byte(len(h[0]))), h[0]...)
		headers = append(binary.BigEndian.AppendUint16(append(headers, stringValue), uint16(len(h[1]))), h[1]...)
	}
	payload := encode(v)
	frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(append(frame, headers...), payload...)
	x.write("application/vnd.amazon.eventstream", binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame)))
}

var sigV4 = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 Credential=` + Key + `/(\d{8}/[a-z0-9-]+/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// signedByAWS verifies a Signature Version 4.
func signedByAWS(x *exchange) bool {
	match := sigV4.FindStringSubmatch(x.r.Header.Get("Authorization"))
	if match == nil {
		return false
	}
	scope, signed := match[1], match[2]
	path := strings.NewReplacer("%", "%25", ":", "%3A").Replace(x.r.URL.EscapedPath())
	canonical := fmt.Appendf(nil, "POST\n%s\n\n", path)
	for name := range strings.SplitSeq(signed, ";") {
		value := strings.Join(x.r.Header.Values(name), ",")
		if name == "host" {
			value = x.r.Host
		}
		canonical = fmt.Appendf(canonical, "%s:%s\n", name, value)
	}
	canonical = fmt.Appendf(canonical, "\n%s\n%x", signed, sha256.Sum256(x.body))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", x.r.Header.Get("X-Amz-Date"), scope, sha256.Sum256(canonical))
	key := []byte("AWS4" + Key)
	for _, step := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key) == match[3]
}
