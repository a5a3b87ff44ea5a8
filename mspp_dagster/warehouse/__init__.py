"""The process warehouse: from events to facts about instances and tasks."""
