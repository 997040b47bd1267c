"""The pictures that commands draw. They are slow to import."""
