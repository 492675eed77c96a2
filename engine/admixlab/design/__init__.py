"""Planning a study: marker panels, their information, and power."""
