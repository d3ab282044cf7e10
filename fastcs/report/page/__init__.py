"""The report of a study or an evaluation as one HTML page."""
