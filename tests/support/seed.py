"""Run as a program on a new home: makes a user and a token for each role, and prints the tokens as JSON."""

import json

from pilot.config.boot import boot

PASSWORD = "a password for tests"

if __name__ == "__main__":
    boot()
    from pilot.access.models import User
    from pilot.access.schemas import NewToken
    from pilot.access.services.tokens import create_token
    from pilot.access.services.users import hashed
    from pilot.core.actor import LOCAL
    from pilot.core.roles import Role

    password = hashed(PASSWORD)
    for role in Role:
        User.objects.create(username=role, role=role, password=password)
    print(json.dumps({role: create_token(LOCAL, NewToken(owner=f"{role}-bot", role=role)) for role in Role}))
