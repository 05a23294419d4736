package credentials

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
)

const longestValue, longestHost, mostHosts = 8 << 10, 253, 50

var validHost = regexp.MustCompile(`^[\pL\pN_.:-]+$`) // with a count, a class this large compiles to 10 MB

func cleanName(name string) (string, error) {
	if name = pasted.Trim(name); !validName.MatchString(name) {
		return "", fault.Field("name", "a name has up to 64 letters, digits, '.', '_' and '-', and starts with a letter or digit")
	}
	return name, nil
}

func cleanValue(value string) (string, error) {
	switch value = pasted.Trim(value); {
	case len(value) < connector.ShortestSecret:
		return "", fault.Field("value", "a value needs at least %d characters; a shorter one could not be recognised and hidden in a tool's answer", connector.ShortestSecret)
	case len(value) > longestValue:
		return "", fault.Field("value", "a value has at most %d bytes", longestValue)
	case strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", fault.Field("value", "the value has a line break or an invisible character inside it")
	}
	return value, nil
}

// cleanHosts takes host names, or whole URLs as they might be pasted.
func cleanHosts(entered []string) ([]string, error) {
	if len(entered) > mostHosts {
		return nil, fault.Field("hosts", "the limit is %d hosts", mostHosts)
	}
	hosts := []string{}
	for i, host := range entered {
		if host = pasted.Trim(host); host == "" {
			continue
		}
		if !strings.Contains(host, "://") {
			host = "https://" + host
		}
		address, err := netguard.Parse(host)
		if err != nil || utf8.RuneCountInString(address.Hostname()) > longestHost || !validHost.MatchString(address.Hostname()) {
			return nil, fault.Field("hosts", "entry %d is not a host such as mcp.example.com or 10.0.0.5:8443; wildcards are not allowed", i+1)
		}
		hosts = append(hosts, Host(address))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// Host is what consent is given to: the name in lower case, with the port unless that is 443.
func Host(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	return strings.TrimSuffix(net.JoinHostPort(strings.ToLower(address.Hostname()), port), ":443")
}
