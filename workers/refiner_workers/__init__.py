"""The processes of the service: a supervisor with its reconciler, and the RQ workers that it keeps running."""
