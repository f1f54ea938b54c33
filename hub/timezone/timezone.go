// Package timezone names the host's time zone so that a process without a zone database, as in a container, can use it.
//
// A name is a value of the variable TZ: an IANA name such as Europe/Warsaw or, where the host has none, a POSIX rule
// such as CET-1CEST,M3.5.0,M10.5.0/3.
package timezone

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // neither a container nor a script's process has zone files
)

const database = "/usr/share/zoneinfo/"

// Host returns the name of the zone that a process with this environment has on this machine.
func Host(env []string) string {
	name := "/etc/localtime"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "TZ="); ok {
			name = strings.TrimPrefix(value, ":")
		}
	}
	if filepath.IsAbs(name) {
		name = ofFile(name)
	}
	name = strings.TrimPrefix(name, "posix/")
	return Load(name).String()
}

// ofFile names the zone in a file: by where it links to, by the file of the database that it is a copy of, or else by
// the rule on its last line.
func ofFile(path string) string {
	link, _ := os.Readlink(path)
	resolved, _ := filepath.EvalSymlinks(path)
	for _, candidate := range []string{path, link, resolved} {
		if _, name, ok := strings.Cut(candidate, "zoneinfo/"); ok {
			return name
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	known, _ := filepath.Glob(database + "[A-Z]*/*") // the pattern is valid
	for _, file := range known {
		if other, _ := os.ReadFile(file); bytes.Equal(data, other) {
			return strings.TrimPrefix(file, database)
		}
	}
	data = bytes.TrimSuffix(data, []byte("\n"))
	return string(data[bytes.LastIndexByte(data, '\n')+1:])
}

// Load returns the zone of that name. Like the C library, it takes a name that it cannot read for UTC.
func Load(name string) *time.Location {
	if slices.Contains([]string{"", "Local", "Etc/UTC"}, name) {
		return time.UTC
	}
	if zone, err := time.LoadLocation(name); err == nil {
		return zone
	}
	// Go reads a POSIX rule only at the end of a zone file, so this is a file of one nameless zone and no transition.
	part := "TZif2" + strings.Repeat("\x00", 34) + "\x01\x00\x00\x00\x01" + strings.Repeat("\x00", 7)
	if zone, err := time.LoadLocationFromTZData(name, []byte(part+part+"\n"+name+"\n")); err == nil {
		if abbreviation, _ := time.Now().In(zone).Zone(); abbreviation != "" {
			return zone
		}
	}
	return time.UTC
}
