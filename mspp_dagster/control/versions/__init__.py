"""Looking at stored versions: their rows, differences and revisions, and rebuilding them."""
