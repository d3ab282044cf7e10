# Makes up the tables of this folder, and records what R's C50 package answers on them.
# Run it in this folder: Rscript make_cases.R. The kept files come from C50 0.2.0.
#
# TABLE.csv  The features, then weight and label. Every third row is a test row. A column named
#            c* holds categories and one named o* ordered ones, in sorted order; x* are numbers.
# cases.csv  One fit per line: its settings, the leaves that C5.0 prints, and its class for each
#            test row, one letter each. costs lists the matrix by rows, as (true, predicted).
library(C50)
set.seed(1)

numbers <- function(n, digits = 2) round(rnorm(n), digits)
categories <- function(n, k, skew = 0) sprintf("v%02d", sample(k, n, TRUE, (1:k)^-skew))
with_gaps <- function(x, share) replace(x, runif(length(x)) < share, NA)

# How much a column speaks for one class. Missing values get an effect of their own.
effect <- function(x, name) {
  level <- as.integer(factor(x))
  value <- switch(substr(name, 1, 1),
    x = sin(as.numeric(scale(x)) * runif(1, 0.5, 2) + runif(1, 0, 6)),
    o = sin(level / max(level, na.rm = TRUE) * runif(1, 2, 6) + runif(1, 0, 6)),
    c = rnorm(max(level, na.rm = TRUE), sd = 0.7)[level]
  )
  replace(value, is.na(value), rnorm(1, sd = 0.3))
}

# The last column is useless. A tenth of the labels are drawn again at random.
labelled <- function(x, n_classes, bias = 0) {
  useful <- head(names(x), -1)
  scores <- replicate(n_classes, rowSums(mapply(effect, x[useful], useful)))
  scores <- sweep(scores, 2, colMeans(scores) + bias * seq_len(n_classes))
  label <- max.col(scores + rnorm(length(scores), sd = 0.3), "first")
  redrawn <- runif(nrow(x)) < 0.1
  label[redrawn] <- sample(n_classes, sum(redrawn), TRUE)
  cbind(x, weight = round(exp(rnorm(nrow(x), sd = 0.7)), 1) + 0.1, label = letters[label])
}

mixed <- function(n) {
  data.frame(
    x1 = numbers(n), c1 = categories(n, 5), o1 = categories(n, 6), x2 = rpois(n, 4),
    c2 = categories(n, 2), x3 = numbers(n, 1)
  )
}
gappy <- function(x) as.data.frame(mapply(with_gaps, x, c(0.1, 0.2, 0.1, 0.3, 0, 0.05), SIMPLIFY = FALSE))

n <- 450
tables <- list(
  numbers = labelled(data.frame(x1 = numbers(n, 3), x2 = numbers(n), x3 = numbers(n, 1), x4 = numbers(n)), 2),
  categories = labelled(
    data.frame(c1 = categories(n, 3), c2 = categories(n, 7), c3 = categories(n, 14, 1), c4 = categories(n, 4)), 2
  ),
  ordered = labelled(
    data.frame(o1 = categories(n, 4), o2 = categories(n, 9), x1 = numbers(n, 1), o3 = categories(n, 5)), 3
  ),
  missing = labelled(gappy(mixed(n)), 2),
  rare_class = labelled(mixed(n), 2, bias = 2),
  missing_four_classes = labelled(gappy(mixed(n)), 4),
  twelve_classes = labelled(mixed(600), 12),
  # Past 500 training rows per class, C5.0 lowers the gain that a split must reach.
  long = labelled(
    data.frame(x1 = numbers(2400), c1 = categories(2400, 6), x2 = rpois(2400, 9), x3 = numbers(2400, 1)), 2
  )
)

settings <- rbind(
  expand.grid(costs = c("none", "mild", "steep"), subsets = 0:1, weighted = 0:1, confidence = 0.25, min_cases = 2),
  expand.grid(costs = c("none", "mild"), subsets = 0:1, weighted = 0, confidence = c(0.05, 0.6), min_cases = 2),
  expand.grid(costs = c("none", "mild"), subsets = 0:1, weighted = 0, confidence = 0.25, min_cases = c(1, 10))
)

cost_matrix <- function(kind, k) {
  costs <- 1 - diag(k)
  if (kind == "mild") costs[k, -k] <- 2
  if (kind == "steep") costs[k, -k] <- 6
  if (kind == "steep" && k > 2) costs[2, -2] <- 1 + seq_len(k - 1) %% 3
  costs
}

one_case <- function(name, table, setting) {
  is_test <- seq_len(nrow(table)) %% 3 == 0
  x <- table[setdiff(names(table), c("weight", "label"))]
  classes <- levels(table$label)
  costs <- cost_matrix(setting$costs, length(classes))
  model <- C5.0(
    x[!is_test, ], table$label[!is_test],
    weights = if (setting$weighted) table$weight[!is_test],
    # C50 has the predicted class in rows.
    costs = if (setting$costs != "none") matrix(t(costs), nrow(costs), dimnames = list(classes, classes)),
    control = C5.0Control(subset = setting$subsets == 1, CF = setting$confidence, minCases = setting$min_cases)
  )
  # model$size also counts empty branches; the printed size does not.
  leaves <- sub("(?s).*?Size +Errors[^0-9]*([0-9]+).*", "\\1", model$output, perl = TRUE)
  data.frame(
    table = name, setting[-1], costs = if (setting$costs == "none") "" else paste(t(costs), collapse = " "),
    leaves = as.integer(leaves), predicted = paste(predict(model, x[is_test, ]), collapse = "")
  )
}

cases <- NULL
for (name in names(tables)) {
  path <- paste0(name, ".csv")
  write.csv(tables[[name]], path, quote = FALSE, row.names = FALSE, na = "")
  table <- read.csv(path, na.strings = "", stringsAsFactors = TRUE)
  for (column in grep("^o", names(table))) table[[column]] <- as.ordered(table[[column]])
  for (i in seq_len(nrow(settings))) cases <- rbind(cases, one_case(name, table, settings[i, ]))
}
write.csv(cases, "cases.csv", quote = FALSE, row.names = FALSE)
