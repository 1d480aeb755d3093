"""The model gateway's benchmark."""
