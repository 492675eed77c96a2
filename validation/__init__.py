"""Long statistical checks. Each `validate_NAME.py` has `measure()`, which yields table rows."""
