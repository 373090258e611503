"""The checks, in one module for each question that they answer. One that does not apply answers None."""
