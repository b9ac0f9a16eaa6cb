"""The HTTP API, the metrics and the review page."""
