"""What several stages have in common, and how one is declared."""
