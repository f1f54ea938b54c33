package bundle

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// ForLinux returns the bundle for an engine of the given GOARCH: the running
// binary if it fits, else the Linux binary that a release archive carries beside
// it, else one that it builds into cacheDir from the source that it came from.
func ForLinux(ctx context.Context, arch, cacheDir string, building func()) (Bundle, error) {
	self, err := Self()
	if err != nil {
		return Bundle{}, err
	}
	if runtime.GOOS == "linux" && runtime.GOARCH == arch {
		return self.withLibraries()
	}
	name := binaryName + "-linux-" + arch
	installed, err := filepath.EvalSymlinks(self.binary)
	if err != nil {
		return Bundle{}, err
	}
	shipped, built := filepath.Join(filepath.Dir(installed), name), filepath.Join(cacheDir, name+"-"+self.ID)
	for _, candidate := range []string{shipped, built} {
		if bundle, err := open(candidate); err == nil {
			return bundle, nil
		}
	}

	_, thisFile, _, _ := runtime.Caller(0)
	source := filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "..")
	if _, err := os.Stat(filepath.Join(source, "go.mod")); err != nil || !filepath.IsAbs(source) {
		return Bundle{}, fmt.Errorf("containers need a Linux build of Speedwave; copy %s from the release archive to %s, or use --runtime local", name, filepath.Dir(installed))
	}
	building()
	if err := os.RemoveAll(cacheDir); err != nil { // what earlier versions left
		return Bundle{}, err
	}
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", built, "./cli/speedwave")
	command.Dir, command.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if messages, err := command.CombinedOutput(); err != nil {
		return Bundle{}, fmt.Errorf("go build in %s: %w\n%s", source, err, messages)
	}
	return open(built)
}
