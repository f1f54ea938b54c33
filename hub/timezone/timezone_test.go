package timezone

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestHost(t *testing.T) {
	const rule = "CET-1CEST,M3.5.0,M10.5.0/3"
	link, file := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "file")
	if err := os.Symlink("/var/db/timezone/zoneinfo/America/New_York", link); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte("TZif2\x00\n"+rule+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		tz, name       string
		winter, summer string
	}{
		{"Europe/Warsaw", "Europe/Warsaw", "+0100", "+0200"},
		{":Asia/Kolkata", "Asia/Kolkata", "+0530", "+0530"},
		{":/usr/share/zoneinfo/posix/Australia/Sydney", "Australia/Sydney", "+1100", "+1000"},
		{link, "America/New_York", "-0500", "-0400"},
		{file, rule, "+0100", "+0200"},
		{rule, rule, "+0100", "+0200"},
		{"JST-9", "JST-9", "+0900", "+0900"},
		{"", "UTC", "+0000", "+0000"},
		{"Etc/UTC", "UTC", "+0000", "+0000"},
		{"Europe/Nowhere", "UTC", "+0000", "+0000"},
		{file + ".gone", "UTC", "+0000", "+0000"},
	} {
		name := Host([]string{"LANG=C", "TZ=" + c.tz})
		offset := func(month time.Month) string {
			return time.Date(2027, month, 15, 9, 0, 0, 0, Load(name)).Format("-0700")
		}
		if name != c.name || offset(time.January) != c.winter || offset(time.July) != c.summer {
			t.Errorf("TZ=%s gives %s, %s and %s", c.tz, name, offset(time.January), offset(time.July))
		}
	}
}
