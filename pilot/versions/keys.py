"""The key under which a definition's hashes are stored. It is not in the database, so they give nothing away there."""

from django.utils.crypto import salted_hmac

from pilot.core.stepids.hashes import keyed_hash


def hash_key() -> bytes:
    return salted_hmac("pilot.versions", "hashes", algorithm="sha256").digest()


def keyed_digest(digest: str, project: str, workflow: str) -> str:
    """It is served, so it is bound to its workflow: the same file in another project must not confirm a guess."""
    return keyed_hash(hash_key(), f"{project} {workflow} {digest}", len(digest))
