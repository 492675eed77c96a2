"""Files in and out. Nothing outside this package knows a file format."""
