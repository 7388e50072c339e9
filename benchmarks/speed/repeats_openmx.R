# Prints the seconds that OpenMx takes to fit ACE with intervals on the three shares.
# Arguments: a CSV file, and how many runs to try.
suppressPackageStartupMessages(library(OpenMx))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
twins <- c("first", "second")
kind <- function(name, covariance) {
  mxModel(
    name, covariance, mxData(rows[rows$zygosity == name, twins], "raw"),
    mxExpectationNormal("covariance", "ace.means", twins), mxFitFunctionML()
  )
}
model <- mxModel(
  "ace",
  mxMatrix("Full", 1, 3, free = TRUE, values = 0.6, name = "paths"),
  mxMatrix("Full", 1, 2, free = TRUE, values = 0, labels = "mean", name = "means"),
  mxAlgebra(sum(paths^2), name = "total"),
  mxAlgebra(paths^2 / total, name = "shares"),
  mxAlgebra(paths[1, 1]^2 + paths[1, 2]^2, name = "mz"),
  mxAlgebra(paths[1, 1]^2 / 2 + paths[1, 2]^2, name = "dz"),
  kind("MZ", mxAlgebra(rbind(cbind(ace.total, ace.mz), cbind(ace.mz, ace.total)), "covariance")),
  kind("DZ", mxAlgebra(rbind(cbind(ace.total, ace.dz), cbind(ace.dz, ace.total)), "covariance")),
  mxFitFunctionMultigroup(c("MZ", "DZ")),
  mxCI("shares")
)
seconds <- replicate(as.integer(arguments[2]), {
  start <- Sys.time()
  suppressWarnings(mxRun(model, intervals = TRUE, silent = TRUE))
  as.numeric(Sys.time() - start, units = "secs")
})
cat(min(seconds))
