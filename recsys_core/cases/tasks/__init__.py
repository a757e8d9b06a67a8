"""A module per task, named after it, that finds the cases in a timeline.

It has `find_cases(timeline, settings) -> Found`, and gets each person's events in order. One
whose source is not an event log also has `prepare(db, settings) -> list[Note]`, which fills
`source_events` first.
"""
