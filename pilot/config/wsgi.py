"""The WSGI application. `pilot serve` runs it under granian, after it has migrated."""

import gc
import multiprocessing
import sys

from django.core.handlers.wsgi import WSGIHandler
from django.urls import reverse

from pilot.config.boot import boot
from pilot.config.supervisor import stop_with

if granian := multiprocessing.parent_process():
    stop_with(granian.pid)  # or a web process would outlive a killed granian, and keep the port

# A page gives up the interpreter at each query. By default, it then waits 5 ms behind an ingest each time.
sys.setswitchinterval(0.0005)
boot(migrate=False)
application = WSGIHandler()
reverse("healthz")  # imports every view now, instead of in the first request

# A batch of reports is tens of thousands of objects with no cycle among them. By default, the collector walks them
# every 700, and every so often all the loaded code too, which holds up each page for tens of milliseconds.
gc.freeze()
gc.set_threshold(50_000, 5, 5)
