// Package hostos is the built-in worker "os": the person's calendar, reminders,
// notes and desktop notifications. It runs on the host, behind the bridge.
//
// Unlike other workers it has no container around it, so it limits itself: a
// call can name only files below its data folder, through [os.Root], and it starts
// one fixed program, without a shell.
package hostos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/semaphore"

	"speedwave/hub/timezone"
	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/hostos/internal/textfile"
	"speedwave/workers/kit"
)

// Definition returns the worker's definition.
func Definition() kit.Definition {
	return kit.Definition{
		Type:    "os",
		Summary: "Calendar, reminders, notes and desktop notifications on the host",
		OnHost:  true,
		Settings: []kit.Setting{
			{Name: "caldav_url", Kind: kit.URL, Help: "CalDAV server, principal or calendar; without it, events and reminders are files in the project's folder"},
			{Name: "caldav_user", Help: "user name at the CalDAV server"},
			{Name: "calendar", Help: "name of the calendar to use, if the account has several"},
			{Name: "reminder_list", Help: "name of the calendar for reminders, if it is another"},
			{Name: "timezone", Help: "IANA zone of times that name none, such as Europe/Warsaw; by default the host's"},
			kit.CAFile,
		},
		Secrets: []kit.Secret{
			{Name: "caldav_password", Help: "password, or app password, of caldav_user"},
			kit.Authorization,
		},
		Tools: func() []kit.Tool {
			return slices.Concat(eventTools(), reminderTools(), noteTools(), notificationTools())
		},
		Open: open,
	}
}

// A host is the opened worker.
type host struct {
	*calendar.Calendar
	notesDir string
	history  textfile.History
	// noteTurn keeps parallel changes of a note from losing one another.
	noteTurn *semaphore.Weighted
}

func open(env kit.Env) (kit.Service, error) {
	if env.DataDir == "" {
		return nil, errors.New("the worker was given no folder for its files")
	}
	zone := timezone.Load(timezone.Host(os.Environ()))
	if name := env.Settings["timezone"]; name != "" {
		var err error
		if zone, err = calendar.LoadZone(name); err != nil {
			return nil, fmt.Errorf("timezone: %w", err)
		}
	}
	store, err := openStore(env)
	if err != nil {
		return nil, err
	}
	history := textfile.History(filepath.Join(env.DataDir, "history"))
	return &host{
		Calendar: calendar.New(store, zone, history),
		notesDir: filepath.Join(env.DataDir, "notes"), history: history, noteTurn: semaphore.NewWeighted(1),
	}, nil
}

func openStore(env kit.Env) (calendar.Store, error) {
	account := calendar.Account{
		User: env.Settings["caldav_user"], Password: env.Secrets["caldav_password"],
		Calendar: env.Settings["calendar"], ReminderList: env.Settings["reminder_list"],
	}
	if env.Settings["caldav_url"] == "" {
		// Falling back to files would hide from the person that their calendar is not in use.
		if account.User+account.Calendar+account.ReminderList != "" {
			return nil, errors.New("caldav_url: is missing, though caldav_user, calendar or reminder_list is set; give it with --set caldav_url=URL")
		}
		return calendar.Folder(env.DataDir), nil
	}
	if account.Password != "" && account.User == "" {
		return nil, errors.New("caldav_user: is missing, though caldav_password is set; give it with --set caldav_user=NAME")
	}
	var err error
	if account.Client, err = env.Connect(kit.Remote{Name: "the CalDAV server", Setting: "caldav_url", Secret: "caldav_password"}); err != nil {
		return nil, err
	}
	return calendar.NewServer(account)
}
