"""Enrolment: from labelled photos to a roster, and changes to it."""
