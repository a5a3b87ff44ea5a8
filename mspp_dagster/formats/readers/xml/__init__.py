"""The readers of XML."""
