# Writes proc.json, from this folder: Rscript proc.R
suppressMessages(library(pROC))
data <- read.csv("data.csv")
markers <- list(
  continuous = data$y, tied = floor(data$y), binary = as.numeric(data$y > 1), other = data$y - data$x2
)
curves <- lapply(markers, function(m) roc(data$status, m, direction = "<", quiet = TRUE))
numbers <- function(x) paste0("[", paste(sprintf("%.15g", as.numeric(unlist(x))), collapse = ", "), "]")
entries <- sapply(names(markers)[1:3], function(name) {
  r <- curves[[name]]
  test <- roc.test(r, curves$other, method = "delong")
  figures <- list(
    auc = ci.auc(r)[c(2, 1, 3)],
    partial = c(auc(r, partial.auc = c(1, 0.8)), auc(r, partial.auc = c(0.87, 0.35))),
    tpr = coords(r, 1 - c(0, 0.013, 0.05, 0.25, 0.61, 0.97, 1), "specificity")$sensitivity,
    youden = coords(r, "best", ret = c("threshold", "sensitivity", "specificity"))[1, ],
    compare = c(-diff(test$estimate), test$conf.int, test$p.value)
  )
  lines <- paste0('  "', names(figures), '": ', sapply(figures, numbers), collapse = ",\n")
  paste0('"', name, '": {\n', lines, "\n}")
})
writeLines(paste0("{\n", paste(entries, collapse = ",\n"), "\n}"), "proc.json")
