// Package bundle packs our own binary so that it runs where the user's system
// is not: in an empty image, and inside a third party's. Nothing is downloaded.
package bundle

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	roots "golang.org/x/crypto/x509roots/fallback/bundle"

	"speedwave/compose/project"
	"speedwave/hub/text"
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

// Image returns the name and the files of our image, which also trusts the certificates in caFile.
func (b Bundle) Image(caFile string) (tag string, write func(io.Writer) error) {
	company, _ := text.ReadBytes(caFile, text.MaxFile) // as for Go, a file that is gone adds nothing
	trusted := slices.Concat(machineRoots(), []byte("\n"), company)
	return fmt.Sprintf("%s:%s-%.3x", binaryName, b.ID, sha256.Sum256(trusted)), func(w io.Writer) (err error) {
		files := map[string]string{ImageBinary: b.binary}
		maps.Copy(files, b.libraries)
		contents := map[string][]byte{rootsPath: trusted}
		for name, file := range files {
			if contents[name], err = os.ReadFile(file); err != nil {
				return err
			}
		}
		return WriteArchive(w, contents, 0o755)
	}
}

// WriteArchive writes files as a tar stream. Each folder gets an entry, or some storage drivers make it unsearchable.
func WriteArchive(w io.Writer, contents map[string][]byte, mode fs.FileMode) error {
	files, archive := fstest.MapFS{}, tar.NewWriter(w)
	for name, data := range contents {
		files[strings.TrimPrefix(name, "/")] = &fstest.MapFile{Data: data, Mode: mode}
	}
	return errors.Join(archive.AddFS(files), archive.Close())
}

// machineRoots prefers this machine's own list, which has the company's CA if there is one.
func machineRoots() []byte {
	for _, file := range []string{rootsPath, "/etc/pki/tls/certs/ca-bundle.crt"} {
		if data, err := os.ReadFile(file); err == nil {
			return data
		}
	}
	var list bytes.Buffer
	if runtime.GOOS == "darwin" {
		// The keychains also hold certificates that nobody trusts, which the system's verifier turns down.
		anyUse := x509.VerifyOptions{KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		rest, _ := exec.Command("/usr/bin/security", "find-certificate", "-a", "-p").Output()
		for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
			if ca, err := x509.ParseCertificate(block.Bytes); err == nil && ca.IsCA {
				if _, err := ca.Verify(anyUse); err == nil {
					_ = pem.Encode(&list, block)
				}
			}
		}
	}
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
