package hostos

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"
	"unicode"
)

const maxNotification = 4096 // bytes; desktops show a few lines

type notification struct {
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
}

type delivery struct {
	Sent bool `json:"sent"`
}

func (*host) notify(ctx context.Context, in notification) (delivery, error) {
	switch text := in.Title + in.Body; {
	case strings.TrimSpace(in.Title) == "":
		return delivery{}, errors.New("title: is empty")
	case len(text) > maxNotification:
		return delivery{}, fmt.Errorf("a notification holds at most %d bytes; shorten it", maxNotification)
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }):
		return delivery{}, errors.New("a notification cannot hold control characters; remove them")
	}
	argv := in.command(runtime.GOOS)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return delivery{}, fmt.Errorf("%s is not installed on the host; on Debian and Ubuntu it is in the package libnotify-bin", argv[0])
	}
	if err != nil {
		return delivery{}, fmt.Errorf("%s failed (%w): %s; it needs the desktop session, so run `speedwave up` from there", argv[0], err, strings.TrimSpace(string(output)))
	}
	return delivery{Sent: true}, nil
}

// command puts the texts after "--", where they are neither options nor script.
func (n notification) command(system string) []string {
	if system == "darwin" {
		return []string{"osascript",
			"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run",
			"--", n.Title, n.Body}
	}
	// notify-send expands backslash escapes in the body, and the desktop reads markup in it.
	body := strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.Body)
	return []string{"notify-send", "--app-name=Speedwave", "--", n.Title, body}
}
