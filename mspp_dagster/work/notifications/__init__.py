"""The outbox, and its channels for mail and chat."""
