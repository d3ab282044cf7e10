# Answers "fit" and "predict" on standard input with one line each. See c50_tree in rivals.py.
library(C50)
arguments <- commandArgs(trailingOnly = TRUE)
n_rows <- as.integer(arguments[2])
n_columns <- as.integer(arguments[3])
training <- seq_len(as.integer(arguments[4]))
cells <- matrix(readBin(arguments[1], "double", n_rows * (n_columns + 1)), n_rows, byrow = TRUE)
x <- as.data.frame(cells[training, -1])
x_test <- as.data.frame(cells[-training, -1])
y <- factor(cells[training, 1])

# Rows are the predicted class, and columns the true one.
costs <- matrix(c(0, 1, as.numeric(arguments[5]), 0), 2, dimnames = list(levels(y), levels(y)))

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  if (request == "fit") {
    model <- C5.0(x, y, costs = costs, control = C5.0Control(subset = FALSE))
    cat("fitted\n")
  } else {
    cat(as.character(predict(model, x_test)), "\n")
  }
  flush(stdout())
}
