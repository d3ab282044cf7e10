"""Second-order gradient boosting of histogram trees on the log loss."""
