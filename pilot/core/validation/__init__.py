"""What every value passes on its way in: its shape, then the leak screen."""
