"""What tells one file, hub repository or body of code from another. `models.identity` adds models.

The command, the workflow and the cache all ask here, so they agree on what has changed.
"""
