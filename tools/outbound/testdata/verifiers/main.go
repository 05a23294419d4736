package main

import (
	"encoding/json"
	"os"
	"strings"
)

func main() {
	var cases []struct {
		Secret, Connector, Body string
		Headers                 map[string]string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		panic(err)
	}
	uses := map[string]int{}
	var verdicts []*Identity
	for _, c := range cases {
		verdicts = append(verdicts, Verify(c.Secret, c.Connector, func(name string) string { return c.Headers[strings.ToLower(name)] }, []byte(c.Body),
			func(nonce string) bool { uses[nonce]++; return uses[nonce] == 1 }))
	}
	json.NewEncoder(os.Stdout).Encode(verdicts)
}
