"""The admixlab dashboard."""
