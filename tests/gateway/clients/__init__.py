"""Real clients, told nothing but a base URL and a key."""
