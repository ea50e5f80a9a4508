"""Times every job beside its fastest peer."""
