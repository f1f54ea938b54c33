package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"testing"
)

func TestTheImageListsEachFolderBeforeItsFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(file, []byte("code"), 0o600); err != nil {
		t.Fatal(err)
	}
	var image bytes.Buffer
	b := Bundle{binary: file, libraries: map[string]string{"/usr/lib/a.so": file, "/usr/lib/b.so": file}}
	tag, write := b.Image(file)
	if other, _ := b.Image(""); other == tag {
		t.Error("a company's CA does not change the image's name")
	}
	if err := write(&image); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(image.Bytes(), append(machineRoots(), "\ncode"...)) {
		t.Error("the company's CA is not added to the machine's")
	}
	kinds := map[string]byte{".": tar.TypeDir}
	for archive := tar.NewReader(&image); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		name := path.Clean(entry.Name)
		if kinds[name] != 0 || kinds[path.Dir(name)] != tar.TypeDir || entry.Mode&0o555 != 0o555 {
			t.Errorf("%s with mode %o follows %v", name, entry.Mode, kinds)
		}
		kinds[name] = entry.Typeflag
	}
	for _, name := range []string{ImageBinary, "/usr/lib/b.so", rootsPath} {
		if kinds[name[1:]] != tar.TypeReg {
			t.Errorf("the image lacks %s", name)
		}
	}
}
