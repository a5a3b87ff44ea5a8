"""What a run turned out to read besides its sources: files, listings, variables and packages."""
