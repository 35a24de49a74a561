"""How far each word's use differs between two corpora."""
