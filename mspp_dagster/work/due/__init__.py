"""What is current, what is due, and what may run now."""
