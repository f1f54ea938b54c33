// Package bundle packs our own binary so that it runs where the user's system
// is not: in an empty image, and inside a third party's. Nothing is downloaded.
package bundle

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	roots "golang.org/x/crypto/x509roots/fallback/bundle"

	"speedwave/compose/project"
)

const (
	binaryName = "speedwave"
	// ImageBinary is the path of the binary in our image.
	ImageBinary = "/" + binaryName
	rootsPath   = "/etc/ssl/certs/ca-certificates.crt"
)

// Bundle is a binary with what it needs in order to start.
type Bundle struct {
	// ID differs when the binary does.
	ID     string
	binary string
	loader string
	// libraries maps the path at which the loader finds each library to its file.
	libraries map[string]string
}

// Self returns the running binary, alone, for use on this machine.
var Self = sync.OnceValues(func() (Bundle, error) {
	binary, err := os.Executable()
	if err != nil {
		return Bundle{}, err
	}
	return open(binary)
})

func open(binary string) (Bundle, error) {
	file, err := os.Open(binary)
	if err != nil {
		return Bundle{}, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return Bundle{ID: hex.EncodeToString(digest.Sum(nil)[:6]), binary: binary}, err
}

// withLibraries adds the loader and the libraries of the running binary, which
// a plain `go build` on Linux links dynamically. Asking the kernel what is mapped
// finds them wherever a distribution keeps them.
func (b Bundle) withLibraries() (Bundle, error) {
	var err error
	if b.loader, err = loaderOf(b.binary); err != nil || b.loader == "" {
		return b, err
	}
	mapped, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return b, err
	}
	b.libraries = map[string]string{b.loader: b.loader}
	for line := range strings.Lines(string(mapped)) {
		at := strings.Index(line, "/")
		if at < 0 || !strings.Contains(line, " r-xp ") {
			continue
		}
		file := strings.TrimSpace(line[at:])
		library, err := elf.Open(file)
		if err != nil {
			return b, err
		}
		if names, _ := library.DynString(elf.DT_SONAME); len(names) > 0 {
			b.libraries[path.Join(path.Dir(file), names[0])] = file
		}
		library.Close()
	}
	return b, nil
}

func loaderOf(binary string) (string, error) {
	file, err := elf.Open(binary)
	if err != nil {
		return "", fmt.Errorf("%s is not a Linux program: %w", binary, err)
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	return "", nil
}

// WriteImage writes the file system of our image as a tar stream.
func (b Bundle) WriteImage(w io.Writer) error {
	archive := tar.NewWriter(w)
	folders := map[string]bool{}
	add := func(name string, data []byte) error {
		// Some storage drivers make a folder that has no entry of its own unsearchable.
		for end := 1; end < len(name); end++ {
			if folder := name[1 : end+1]; name[end] == '/' && !folders[folder] {
				folders[folder] = true
				if err := archive.WriteHeader(&tar.Header{Name: folder, Mode: 0o755}); err != nil {
					return err
				}
			}
		}
		if err := archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: 0o755, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	files := map[string]string{ImageBinary: b.binary}
	maps.Copy(files, b.libraries)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[name])
		if err == nil {
			err = add(name, data)
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(add(rootsPath, trustedRoots()), archive.Close())
}

// ImageTag names the image that [Bundle.WriteImage] writes.
func (b Bundle) ImageTag() string {
	sum := sha256.Sum256(trustedRoots())
	return fmt.Sprintf("%s:%s-%x", binaryName, b.ID, sum[:3])
}

// trustedRoots prefers this machine's own list, which has the company's CA if there is one.
func trustedRoots() []byte {
	for _, file := range []string{os.Getenv("SSL_CERT_FILE"), rootsPath, "/etc/pki/tls/certs/ca-bundle.crt"} {
		if data, err := os.ReadFile(file); err == nil {
			return data
		}
	}
	var list bytes.Buffer
	for root := range roots.Roots() {
		if root.Constraint == nil { // a PEM file cannot say that a root is trusted only in part
			_ = pem.Encode(&list, &pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})
		}
	}
	return list.Bytes()
}

// Install copies the bundle into a folder of its own in parent, unless it is there, and returns the path of the binary.
// Roles run from the copy, since the original can vanish: `go run` deletes its own.
func (b Bundle) Install(parent string) (string, error) {
	dir := filepath.Join(parent, b.ID)
	binary := filepath.Join(dir, binaryName)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	for name, file := range b.libraries {
		if err := project.CopyFile(file, filepath.Join(dir, path.Base(name)), 0o700); err != nil {
			return "", err
		}
	}
	// The binary comes last and by rename, so its presence means that all is there.
	if err := project.CopyFile(b.binary, binary+".part", 0o700); err != nil {
		return "", err
	}
	return binary, os.Rename(binary+".part", binary)
}

// RemoveOthers removes the copies of other binaries from parent.
func (b Bundle) RemoveOthers(parent string) error {
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.Name() != b.ID {
			err = errors.Join(err, os.RemoveAll(filepath.Join(parent, entry.Name())))
		}
	}
	return err
}

// Command starts an installed bundle that is mounted at dir, with its own libraries and not the image's.
func (b Bundle) Command(dir string) []string {
	if b.loader == "" {
		return []string{path.Join(dir, binaryName)}
	}
	return []string{path.Join(dir, path.Base(b.loader)), "--library-path", dir, path.Join(dir, binaryName)}
}
