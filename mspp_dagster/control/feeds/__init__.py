"""Where a loaded dataset comes from: files, a database table or another project."""
