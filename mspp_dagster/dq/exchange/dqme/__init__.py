"""DQME messages as XML."""
