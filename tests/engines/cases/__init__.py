"""One module for each engine that the contract suite runs against. It has:

- `SOURCE`: a source's table without `url`, `project` and `side`. It gives the automation `nightly_sales`, a night as
  its run id, and `add_up`'s `rows` as a field. `ENVIRONMENT` has the variables that it names.
- `OWNER`: a pick of `add_up`'s `owner`.
- `started(folder)`: a context manager that starts the real engine, runs the nights of `real/orders.py`, and yields its
  `url`.
- `replayed()`: likewise, from recorded replies. Without it, the engine is tested by `make test-engines` alone.
- `with_history(folder, nights)`, if the benchmark reads it: as `started`, with so many plain nights of four steps.
"""

import importlib
import pkgutil

CASES = {found.name: importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
