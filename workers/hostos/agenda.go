package hostos

import (
	"speedwave/workers/kit"
)

func eventTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createEvent", "Create a calendar event (schedule a meeting or appointment): timed, all-day or recurring.", (*host).CreateEvent),
		kit.Read("listEvents", "List the calendar events (agenda, schedule) that overlap a period, by start, to see when the user is busy or free. A recurring event appears once for each occurrence.", (*host).Events),
		kit.Read("getEvent", "Get a calendar event, one occurrence or a whole recurring series.", (*host).Event),
		kit.Write("updateEvent", "Change or move (reschedule) a calendar event, one occurrence or a whole series. An empty text removes a field.", (*host).UpdateEvent),
		kit.Delete("deleteEvent", "Delete (cancel) a calendar event. An occurrence's id deletes only that one; its series_id deletes them all.", (*host).DeleteEvent),
	}
}

func reminderTools() []kit.Tool {
	return []kit.Tool{
		kit.Write("createReminder", "Create a reminder (to-do, task), optionally with a due date.", (*host).CreateReminder),
		kit.Read("listReminders", "List the open reminders (to-dos, tasks), those due first at the top.", (*host).Reminders),
		kit.Read("getReminder", "Get a reminder.", (*host).Reminder),
		kit.Write("updateReminder", "Change a reminder, or complete it (mark it as done). Completing one that repeats moves it to its next date.", (*host).UpdateReminder),
		kit.Delete("deleteReminder", "Delete a reminder.", (*host).DeleteReminder),
	}
}
