"""How anything is kept on disk. Nothing here knows what it stores."""
