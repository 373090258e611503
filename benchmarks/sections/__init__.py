"""Each module is one section, with `measure(lab)`, which yields its figures."""
