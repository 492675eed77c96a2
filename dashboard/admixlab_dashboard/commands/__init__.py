"""The commands that need the dashboard. They import it only when they run."""
