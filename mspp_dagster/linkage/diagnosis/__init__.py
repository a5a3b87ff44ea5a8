"""Why rows do not link, and what would link them."""
