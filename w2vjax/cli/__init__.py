"""The `w2vjax` command. Only this package defines or parses flags."""
