from django.db import models


class KeyFingerprint(models.Model):
    """One row, which tells the secret key that this database's hashes are under from any other."""

    fingerprint = models.CharField(max_length=64)
