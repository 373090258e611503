"""The key under which a definition's hashes are stored. It is not in the database, so they give nothing away there."""

from pilot.config.secret_key import stored_hash
from pilot.core.stepids.hashes import keyed_hash


def hash_key() -> bytes:
    return stored_hash("pilot.versions", "hashes")


def keyed_digest(key: bytes, digest: str, project: str, workflow: str) -> str:
    """It is served, so it is bound to its workflow: the same file in another project must not confirm a guess."""
    return keyed_hash(key, f"{project} {workflow} {digest}", len(digest))
