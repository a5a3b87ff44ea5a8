"""Python implementations. They run in a child process, which can be timed out and can crash alone."""
