"""Run one test command and observe each test's result, whichever runners it starts."""
