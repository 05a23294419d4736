package media

// Relay carries a provider's own real-time sound and picture to the browser.
type Relay struct{}
