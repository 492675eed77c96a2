"""The parts that views are made of. They show text as text, never as HTML."""
