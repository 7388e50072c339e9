# Seconds that refit would take for `outcomes` outcomes, from the ones in the file.
# Arguments: a CSV with the factors a and b and then the outcomes; that number.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
rows$y <- rows[[3]]
model <- suppressMessages(lmer(y ~ (1 | a) + (1 | b), rows))
columns <- 3:(ncol(rows) - 1)
refit_all <- function() for (j in columns) suppressMessages(VarCorr(refit(model, rows[[j]])))
seconds <- min(replicate(2, system.time(refit_all())[["elapsed"]]))
cat(seconds / length(columns) * as.numeric(arguments[2]))
