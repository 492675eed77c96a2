"""Serving the dashboard to browsers."""
