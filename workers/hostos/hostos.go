// Package hostos is the built-in worker "os": the person's calendar, reminders,
// notes and desktop notifications. It runs on the host, behind the bridge.
//
// Unlike other workers it has no container around it, so it limits itself: a call can name only files below its data
// folder, through [os.Root], and it starts one fixed program, without a shell.
package hostos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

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
			{Name: "email", Help: "your addresses, with commas between them, to tell which invitations you declined"},
			{Name: "timezone", Help: "IANA zone of times that name none, such as Europe/Warsaw; by default the host's"},
			kit.CAFile,
		},
		Secrets: []kit.Secret{
			{Name: "caldav_password", Help: "password, or app password, of caldav_user"},
			kit.Authorization,
		},
		Tools: tools,
		Open:  open,
	}
}

func tools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createEvent", "Create a calendar event (schedule a meeting or appointment): timed, all-day or recurring.", (*host).CreateEvent),
		kit.Read("listEvents", "List the calendar events (agenda, schedule) that overlap a period, by start, to see when the user is busy or free: only those with busy take up time. A recurring event appears once for each occurrence.", (*host).Events),
		kit.Read("getEvent", "Get a calendar event, one occurrence or a whole recurring series.", (*host).Event),
		kit.Write("updateEvent", "Change or move (reschedule) a calendar event, one occurrence or a whole series. An empty text removes a field.", (*host).UpdateEvent),
		kit.Delete("deleteEvent", "Delete (cancel) a calendar event. An occurrence's id deletes only that one; its series_id deletes them all.", (*host).DeleteEvent),
		kit.Write("createReminder", "Create a reminder (to-do, task), optionally with a due date.", (*host).CreateReminder),
		kit.Read("listReminders", "List the open reminders (to-dos, tasks), those due first at the top.", (*host).Reminders),
		kit.Read("getReminder", "Get a reminder.", (*host).Reminder),
		kit.Write("updateReminder", "Change a reminder, or complete it (mark it as done). Completing one that repeats moves it to its next date.", (*host).UpdateReminder),
		kit.Delete("deleteReminder", "Delete a reminder.", (*host).DeleteReminder),
		kit.Write("createNote", "Write a new personal note, as a Markdown file. Fails if the title is taken.", withNotes(notebook.create, true)),
		kit.Read("listNotes", "List the personal notes by title, or search their titles and text.", withNotes(notebook.list, false)),
		kit.Read("getNote", "Read a personal note.", withNotes(notebook.get, false)),
		kit.Write("updateNote", "Append to a personal note, replace its text or rename it.", withNotes(notebook.update, true)),
		kit.Delete("deleteNote", "Delete a personal note.", withNotes(notebook.remove, true)),
		kit.Write("notify", "Show a desktop notification (alert, pop-up), to tell the user at the computer something.", (*host).notify).WithTimeout(15 * time.Second),
	}
}

// A host is the opened worker.
type host struct {
	*calendar.Calendar
	notesDir string
	history  textfile.History
	noteTurn sync.Mutex
}

func open(env kit.Env) (kit.Service, error) {
	if env.DataDir == "" {
		return nil, errors.New("the worker was given no folder for its files")
	}
	store, err := openStore(env)
	if err != nil {
		return nil, err
	}
	zone := timezone.Load(timezone.Host(os.Environ()))
	if name := env.Settings["timezone"]; name != "" {
		if zone, err = calendar.LoadZone(name); err != nil {
			return nil, fmt.Errorf("timezone: %w", err)
		}
	}
	addresses := strings.Fields(strings.ReplaceAll(env.Settings["email"], ",", " "))
	history := textfile.History(filepath.Join(env.DataDir, "history"))
	return &host{
		Calendar: calendar.New(store, zone, history, addresses...),
		notesDir: filepath.Join(env.DataDir, "notes"), history: history,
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
