"""The WSGI application. `pilot serve` runs it under granian, after it has migrated."""

import multiprocessing
import sys

from django.core.handlers.wsgi import WSGIHandler
from django.urls import reverse

from pilot.config.boot import boot
from pilot.config.discovery import app_modules
from pilot.config.garbage import tune_garbage_collection
from pilot.config.supervisor import stop_with

if granian := multiprocessing.parent_process():
    stop_with(granian.pid)  # or a web process would outlive a killed granian, and keep the port

# A page gives up the interpreter at each query. By default, it then waits 5 ms behind an ingest each time.
sys.setswitchinterval(0.0005)
boot(migrate=False)
application = WSGIHandler()
reverse("healthz")  # imports every view now, instead of in the first request
for chores in app_modules("chores"):
    chores.start()
tune_garbage_collection()
