package project

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"speedwave/hub/saved"
	"speedwave/hub/text"
)

// MaxScript is above the hub's own limit, which gives the exact refusal.
const MaxScript = 2 << 20

func (p Project) scriptFile(name string) string { return p.Path("scripts", name+".js") }

// Scripts returns the code of the saved scripts, by name.
func (p Project) Scripts() (map[string]string, error) {
	files, err := readFiles(p.Path("none"), "", func([]byte) bool { return true }, "scripts")
	scripts, unfit := ScriptsOf(files, p.Path("scripts"))
	return scripts, cmp.Or(err, unfit)
}

// ScriptsOf returns the saved scripts among a project's files, which lie in folder.
func ScriptsOf(files Files, folder string) (_ map[string]string, err error) {
	scripts := map[string]string{}
	for file, data := range files {
		if name, isScript := strings.CutSuffix(path.Base(file), ".js"); isScript {
			code, readErr := text.Read(bytes.NewReader(data), MaxScript)
			_, parseErr := saved.Parse(string(code))
			if problem := cmp.Or(CheckName("script", name), readErr, parseErr); problem != nil {
				err = errors.Join(err, fmt.Errorf("saved script %s: %s; correct or delete that file", filepath.Join(folder, path.Base(file)), problem.Error()))
			}
			scripts[name] = string(code)
		}
	}
	return scripts, err
}

// SaveScript stores a script, or for "" removes it. It returns where the code that it replaces is kept, if there was any.
func (p Project) SaveScript(name, code string) (kept string, _ error) {
	if old, err := text.ReadBytes(p.scriptFile(name), MaxScript); err == nil && string(old) != code {
		kept = p.Path("replaced", name+time.Now().Format("-20060102-150405.000")+".js")
		if err := WriteFile(kept, old); err != nil {
			return "", err
		}
	}
	if code == "" {
		return kept, removeAll(p.scriptFile(name))
	}
	return kept, WriteFile(p.scriptFile(name), []byte(code))
}
