"""Adapting a model to one camera, with no labels: a slow teacher labels its frames, and the fast model learns them."""
