package hostos

import (
	"context"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
)

func eventTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createEvent", "Create a calendar event (schedule a meeting or appointment): timed, all-day or recurring.", onCalendar((*calendar.Calendar).CreateEvent)),
		kit.Read("listEvents", "List the calendar events (agenda, schedule) that overlap a period, by start, to see when the user is busy or free. A recurring event appears once for each occurrence.", (*host).listEvents),
		kit.Read("getEvent", "Get a calendar event, one occurrence or a whole recurring series.", byID((*calendar.Calendar).Event)),
		kit.Write("updateEvent", "Change or move (reschedule) a calendar event, one occurrence or a whole series. An empty text removes a field.", onCalendar((*calendar.Calendar).UpdateEvent)),
		kit.Delete("deleteEvent", "Delete (cancel) a calendar event. An occurrence's id deletes only that one; its series_id deletes them all.", byID((*calendar.Calendar).DeleteEvent)),
	}
}

func reminderTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createReminder", "Create a reminder (to-do, task), optionally with a due date.", onCalendar((*calendar.Calendar).CreateReminder)),
		kit.Read("listReminders", "List the open reminders (to-dos, tasks), those due first at the top.", (*host).listReminders),
		kit.Read("getReminder", "Get a reminder.", byID((*calendar.Calendar).Reminder)),
		kit.Write("updateReminder", "Change a reminder, or complete it (mark it as done). Completing one that repeats moves it to its next date.", onCalendar((*calendar.Calendar).UpdateReminder)),
		kit.Delete("deleteReminder", "Delete a reminder.", byID((*calendar.Calendar).DeleteReminder)),
	}
}

// onCalendar makes a tool's handler of a method of the calendar.
func onCalendar[In, Out any](method func(*calendar.Calendar, context.Context, In) (Out, error)) func(*host, context.Context, In) (Out, error) {
	return func(h *host, ctx context.Context, in In) (Out, error) { return method(h.calendar, ctx, in) }
}

type entryID struct {
	ID string `json:"id"`
}

// byID is onCalendar for a method that takes only an id.
func byID[Out any](method func(*calendar.Calendar, context.Context, string) (Out, error)) func(*host, context.Context, entryID) (Out, error) {
	return func(h *host, ctx context.Context, in entryID) (Out, error) { return method(h.calendar, ctx, in.ID) }
}

type eventQuery struct {
	calendar.EventQuery
	kit.Paging
}

func (h *host) listEvents(ctx context.Context, in eventQuery) ([]calendar.Event, error) {
	all, err := h.calendar.Events(ctx, in.EventQuery)
	if err != nil {
		return nil, err
	}
	return kit.Cut(in.Paging, all)
}

type reminderQuery struct {
	calendar.ReminderQuery
	kit.Paging
}

func (h *host) listReminders(ctx context.Context, in reminderQuery) ([]calendar.Reminder, error) {
	all, err := h.calendar.Reminders(ctx, in.ReminderQuery)
	if err != nil {
		return nil, err
	}
	return kit.Cut(in.Paging, all)
}
