"""What the rules run: each stage reads files, calls the library and writes files."""
