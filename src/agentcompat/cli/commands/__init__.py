"""A thin file per command. Each defines `command`, and imports the heavy parts inside it."""
