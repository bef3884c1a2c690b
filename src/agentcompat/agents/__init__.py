"""Have an agent CLI attempt a task."""
