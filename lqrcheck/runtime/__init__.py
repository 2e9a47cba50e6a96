"""Finding claims, running their work on a pool, and keeping what it finds."""
