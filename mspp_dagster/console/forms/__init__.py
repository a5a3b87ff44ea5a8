"""What every form of the console does: it acts once, survives a login, and comes back after a mistake."""
