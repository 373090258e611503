"""What differs between the two sides of a run, what excuses it, and the verdict."""
