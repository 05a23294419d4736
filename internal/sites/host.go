package sites

import "fmt"

// HostCSP is all that a partner's Content-Security-Policy must allow for the
// bubble of the server at origin.
func HostCSP(origin string) string {
	return fmt.Sprintf("script-src 'self' %[1]s; frame-src %[1]s; connect-src 'self'", origin)
}

// HostPermissions is the same for its Permissions-Policy.
func HostPermissions(origin string) string {
	return fmt.Sprintf(`microphone=(self %[1]q), autoplay=(self %[1]q)`, origin)
}
