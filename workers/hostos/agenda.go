package hostos

import (
	"context"

	"speedwave/workers/hostos/internal/calendar"
	"speedwave/workers/kit"
)

func eventTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createEvent", "Create a calendar event (schedule a meeting or appointment): timed, all-day or recurring.", onCalendar((*calendar.Calendar).CreateEvent)),
		kit.Read("listEvents", "List the calendar events (agenda, schedule) that overlap a period, by start, to see when the user is busy or free. A recurring event appears once for each occurrence.", onCalendar((*calendar.Calendar).Events)),
		kit.Read("getEvent", "Get a calendar event, one occurrence or a whole recurring series.", onCalendar((*calendar.Calendar).Event)),
		kit.Write("updateEvent", "Change or move (reschedule) a calendar event, one occurrence or a whole series. An empty text removes a field.", onCalendar((*calendar.Calendar).UpdateEvent)),
		kit.Delete("deleteEvent", "Delete (cancel) a calendar event. An occurrence's id deletes only that one; its series_id deletes them all.", onCalendar((*calendar.Calendar).DeleteEvent)),
	}
}

func reminderTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createReminder", "Create a reminder (to-do, task), optionally with a due date.", onCalendar((*calendar.Calendar).CreateReminder)),
		kit.Read("listReminders", "List the open reminders (to-dos, tasks), those due first at the top.", onCalendar((*calendar.Calendar).Reminders)),
		kit.Read("getReminder", "Get a reminder.", onCalendar((*calendar.Calendar).Reminder)),
		kit.Write("updateReminder", "Change a reminder, or complete it (mark it as done). Completing one that repeats moves it to its next date.", onCalendar((*calendar.Calendar).UpdateReminder)),
		kit.Delete("deleteReminder", "Delete a reminder.", onCalendar((*calendar.Calendar).DeleteReminder)),
	}
}

// onCalendar turns a method of the calendar into a tool's handler.
func onCalendar[In, Out any](method func(*calendar.Calendar, context.Context, In) (Out, error)) func(*host, context.Context, In) (Out, error) {
	return func(h *host, ctx context.Context, in In) (Out, error) { return method(h.calendar, ctx, in) }
}
