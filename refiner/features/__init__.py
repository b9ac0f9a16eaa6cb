"""Pixels and tags to vectors. Heavy libraries load when an extractor is first used."""
