"""From photos to features and names: the recognizer, the roster, identification and calibration."""
