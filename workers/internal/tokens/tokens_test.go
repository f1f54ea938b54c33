package tokens

import (
	"strings"
	"testing"
)

func TestAMissingSecretNamesTheCommandThatGoesOn(t *testing.T) {
	for worker, want := range map[string]string{
		"crm": "; run: speedwave worker set crm --secret-file key=PATH",
		"":    "; run this command with --secret-file key=PATH",
	} {
		if _, err := Read(t.TempDir(), worker, "key"); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("worker %q: %v", worker, err)
		}
	}
}
