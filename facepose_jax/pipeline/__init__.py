"""The way from photos to names: batching, padding, statuses and files.

A probe passes through `examine` (with `stills` or `videos`), `judge` and `identify`. A folder
passes through `enrolment`, `ledger`, `examine`, `screening` and `roster_updates`.
"""
