package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// version is set by the linker in `make dist`. Other builds have the one that Go recorded.
var version string

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Println(versionLine())
	return err
}

func versionLine() string {
	var recorded string
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "(devel)" {
		recorded = strings.TrimPrefix(build.Main.Version, "v")
	}
	return fmt.Sprintf("sayso %s (%s, %s/%s)", cmp.Or(version, recorded, "development build"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
