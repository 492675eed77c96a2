"""What a visitor has chosen and computed. Nothing here imports Panel."""
