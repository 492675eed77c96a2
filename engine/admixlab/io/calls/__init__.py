"""Local ancestry that other programs called. Each format is a small reader into tracts."""
