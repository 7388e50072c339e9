# Prints the seconds that lme4 takes. Arguments: a CSV file, a formula, and how many runs to try.
suppressPackageStartupMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], colClasses = c(a = "factor", b = "factor"))
seconds <- replicate(as.integer(arguments[3]), {
  start <- Sys.time()
  suppressWarnings(suppressMessages(lmer(as.formula(arguments[2]), rows)))
  as.numeric(Sys.time() - start, units = "secs")
})
cat(min(seconds))
