"""The `hetero` command, and what the commands that plug into it share."""
