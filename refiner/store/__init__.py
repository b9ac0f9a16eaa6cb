"""All access to Redis and to snapshots."""
