"""What is due, in what order and under which lock; the journal and the outbox."""
