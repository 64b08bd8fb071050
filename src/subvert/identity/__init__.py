"""Digests and versions that show whether a file, a hub repository or some code has changed.

The command, the workflow and the cache all ask here, so they agree on what has changed.
"""
