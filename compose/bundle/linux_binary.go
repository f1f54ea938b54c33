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
	source := filepath.Join(filepath.Dir(thisFile), "..", "..")
	if _, err := os.Stat(filepath.Join(source, "go.mod")); err != nil || !filepath.IsAbs(source) {
		return Bundle{}, fmt.Errorf("containers need a Linux build of Speedwave; copy %s from the release archive to %s, or use --runtime local", name, filepath.Dir(installed))
	}
	building()
	if err := os.RemoveAll(cacheDir); err != nil { // what earlier versions left
		return Bundle{}, err
	}
	if err := GoBuild(ctx, source, "./cli/speedwave", built, "linux", arch); err != nil {
		return Bundle{}, err
	}
	return open(built)
}

// GoBuild compiles a main package without cgo, so the result needs no library and no code of the package runs.
func GoBuild(ctx context.Context, dir, pkg, output, goos, goarch string) error {
	command := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", output, "--", pkg)
	command.Dir, command.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if messages, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("go build in %s: %w\n%s", dir, err, messages)
	}
	return nil
}
