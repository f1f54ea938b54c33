package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
)

// AuditDir holds the audit logs.
func (p Project) AuditDir() string { return p.Home.path("audit", p.Name) }

// CheckAudit says why the hub could not write to the audit folder, if there is one. It goes by
// modes and tries nothing, because root may write where the user that its containers run as may not.
func (p Project) CheckAudit() error {
	dir := p.AuditDir()
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("the audit log: %w; make that a folder of your own", err)
	}
	paths := []string{dir}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "audit-") && strings.Count(entry.Name(), ".") == 1 { // a rotated file has its number too, and is only read
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o200 == 0 {
			return fmt.Errorf("%s is read-only, and no call is sent without a record; run: chmod -R u+w '%s'", path, dir)
		}
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail == 0 {
		return fmt.Errorf("the disk of %s is full, and no call is sent without a record; make room on it", dir)
	}
	return nil
}

// Account names the user of this process for the audit log, and who became that user through sudo.
func Account() string {
	name := fmt.Sprint("uid ", os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	if before := os.Getenv("SUDO_USER"); before != "" && before != name {
		name += " (sudo from " + before + ")"
	}
	return name
}

// SetupFile holds a digest of each part of the set-up as it was last put on record. Some are those of credentials.
func (p Project) SetupFile() string { return filepath.Join(p.keysDir(), "recorded.json") }
