"""Which of a patch's changes the deciding run leaves out: tests, their support, and runner configuration."""
