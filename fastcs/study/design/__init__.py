"""What a study is: its data sets, costs, splits and the grid of its cells."""
