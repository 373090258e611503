"""The product's own settings, on a throwaway home. PILOT_TEST_DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("PILOT_") and not name.startswith("PILOT_TEST_")]:
    del os.environ[_name]
_home = tempfile.mkdtemp(prefix="pilot-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ |= {"PILOT_HOME": _home, "PILOT_DATABASE_URL": os.environ.get("PILOT_TEST_DATABASE_URL", "")}

from pilot.config.settings import *  # noqa: E402, F403
from pilot.config.settings import DATABASES, PILOT  # noqa: E402

# A process that a test starts must not find this one's database by accident.
del os.environ["PILOT_DATABASE_URL"]

if PILOT.database_url:
    DATABASES["default"]["TEST"] = {"NAME": f"pilot_test_{os.getpid()}"}
else:
    # A file, because threads cannot share an in-memory database without locking each other out.
    DATABASES["default"]["TEST"] = {"NAME": PILOT.home / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would index the static files again
