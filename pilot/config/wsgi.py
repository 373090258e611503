"""The WSGI application. `pilot serve` runs it under granian, after it has migrated."""

import sys

from django.core.handlers.wsgi import WSGIHandler

from pilot.config.boot import boot

# A page gives up the interpreter at each query. By default, it then waits 5 ms behind an ingest each time.
sys.setswitchinterval(0.0005)
boot(migrate=False)
application = WSGIHandler()
