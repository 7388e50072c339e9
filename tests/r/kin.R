# OpenMx's models of yes/no traits in twins, and of other kin. Each table holds counted pairs.
source("tests/r/cases.R")
suppressMessages(library(OpenMx))
mxOption(key = "Default optimizer", value = "SLSQP")
mxOption(key = "mvnRelEps", value = 1e-9)

RELATED <- c(
  MZ = 1, DZ = 0.5, half = 0.25, adopted = 0, sibling = 0.5, cousin = 0.125, spouse = 0
)
DOMINANCE <- (RELATED == 1) + (RELATED == 0.5) / 4

# As in twins.R, the first source has the share `first` and the others divide the rest.
fitted_by <- function(rows, sources, yes_no, held = NULL) {
  scalar <- function(name, value, free = TRUE, low = 0, high = 1) {
    mxMatrix("Full", 1, 1, free, value, lbound = low, ubound = high, name = name)
  }
  three <- length(sources) == 3
  shares <- if (three) "rbind(first, (1 - first) * split, (1 - first) * (1 - split))" else
    "rbind(first, 1 - first)"
  kinds <- unique(rows$kind)
  groups <- lapply(kinds, function(kind) {
    own <- rows[rep(which(rows$kind == kind), rows$n[rows$kind == kind]), c("a", "b")]
    if (yes_no) own <- mxFactor(own, 0:1)
    alike <- c(A = RELATED[[kind]], C = 1, D = DOMINANCE[[kind]], E = 0)[sources]
    mxModel(
      kind, mxData(own, "raw"), mxMatrix("Full", 1, length(sources), values = alike, name = "alike"),
      mxAlgebra(alike %*% top.shares, name = "r"),
      mxAlgebra(top.total %x% rbind(cbind(1, r), cbind(r, 1)), name = "covariance"),
      mxAlgebra(cbind(top.centre, top.centre), name = "means"),
      mxMatrix("Zero", 1, 2, name = "cut"), mxFitFunctionML(),
      mxExpectationNormal("covariance", "means", c("a", "b"), if (yes_no) "cut" else NA)
    )
  })
  model <- mxModel(
    "top", groups, mxFitFunctionMultigroup(kinds), scalar("centre", -0.5, low = NA, high = NA),
    scalar("total", 1, !yes_no, low = 1e-3, high = NA),
    scalar("first", if (is.null(held)) 0.4 else held, is.null(held), high = 0.999),
    scalar("split", 0.5, three, high = 0.999), mxAlgebraFromString(shares, name = "shares")
  )
  model <- mxOption(mxOption(model, "Calculate Hessian", "No"), "Standard Errors", "No")
  mxRun(model, silent = TRUE, suppressWarnings = TRUE)
}

kin_model <- function(rows, name, model, yes_no = TRUE) {
  sources <- strsplit(model, "")[[1]]
  fit <- fitted_by(rows, sources, yes_no)
  share <- setNames(c(mxEval(shares, fit)), sources)
  gap <- function(held) {
    fitted_by(rows, sources, yes_no, held)$output$fit - fit$output$fit - qchisq(0.95, 1)
  }
  limits <- sapply(c(0, 0.99), function(bound) {
    if (gap(bound) < 0) bound else uniroot(gap, sort(c(bound, share[[1]])), tol = 1e-6)$root
  })
  others <- RELATED[setdiff(unique(rows$kind), c("MZ", "DZ"))]
  options <- list(model = model, counts = "n")
  if (length(others)) options$relatedness <- as.list(others)
  expected <- list(share = as.list(share), first_ci = limits, minus2ll = fit$output$fit)
  tolerance <- list(default = 1e-3, minus2ll = 1e-6)
  case(save_table(rows, name), c("a", "b"), I("kind"), expected, tolerance, options)
}

counted <- function(kind, a, b) {
  kept <- !is.na(a) | !is.na(b)
  cells <- table(kind = kind[kept], a = a[kept], b = b[kept], useNA = "ifany")
  cells <- as.data.frame(cells)
  cells <- setNames(cells[cells$Freq > 0, ], c("kind", "a", "b", "n"))
  transform(cells, kind = as.character(kind), a = as.numeric(paste(a)), b = as.numeric(paste(b)))
}

# The upper part of a measure, among the Australian twins of one sex.
data(twinData)
above <- function(measure, codes, part) {
  rows <- twinData[twinData$zyg %in% codes, ]
  values <- as.matrix(rows[paste0(measure, 1:2)])
  yes <- 1 * (values > quantile(values, 1 - part, na.rm = TRUE))
  suppressWarnings(counted(ifelse(rows$zyg == codes[1], "MZ", "DZ"), yes[, 1], yes[, 2]))
}

simulate <- function(kinds, pairs, a, c, digits = 2) {
  do.call(rbind, lapply(kinds, function(kind) {
    r <- a * RELATED[[kind]] + c
    y <- round(sqrt(r) * rnorm(pairs) + sqrt(1 - r) * matrix(rnorm(2 * pairs), pairs), digits)
    data.frame(kind = kind, a = y[, 1], b = y[, 2], n = 1)
  }))
}
split_at <- function(rows, cut) with(rows, counted(kind, 1 * (a > cut), 1 * (b > cut)))
tallied <- function(rows) suppressWarnings(with(rows, counted(kind, a, b)))

set.seed(1)
simulated <- simulate(c("MZ", "DZ", "half", "adopted"), 120, 0.5, 0.2)
no_twins <- tallied(simulate(c("sibling", "half", "adopted"), 400, 0.6, 0.15, 0))
cousins <- tallied(simulate(c("MZ", "cousin"), 200, 0.3, 0.3, 0))
with_gaps <- simulate(c("MZ", "sibling", "half"), 200, 0.7, 0, 0)
with_gaps <- tallied(transform(with_gaps, b = ifelse(runif(600) < 0.2, NA, b)))
rare <- split_at(simulate(c("MZ", "sibling", "half", "cousin"), 1500, 0.6, 0.1), 1.6)
adoptees <- split_at(simulate(c("sibling", "adopted"), 600, 0.5, 0), -0.5)

# Finger ridges of identical twins, of the first two children in a family, and of their parents.
data(dermalridges, dermalridgesMZ, package = "mets")
ridges <- local({
  both <- function(rows, who = "") rows[[paste0(who, "left")]] + rows[[paste0(who, "right")]]
  first <- subset(dermalridges, child == 1)
  second <- subset(dermalridges, child == 2)
  twins <- matrix(both(dermalridgesMZ), ncol = 2, byrow = TRUE)
  older <- both(first[match(second$family, first$family), ], "child.")
  rows <- rbind(
    data.frame(kind = "MZ", a = twins[, 1], b = twins[, 2]),
    data.frame(kind = "sibling", a = older, b = both(second, "child.")),
    data.frame(kind = "spouse", a = both(first, "father."), b = both(first, "mother."))
  )
  transform(rows, a = a / 50, b = b / 50, n = 1)
})

save_cases(list(
  kin_heavy_women_ace = kin_model(above("bmi", c(1, 3), 0.2), "heavy_women", "ACE"),
  kin_heavy_women_ade = kin_model(above("bmi", c(1, 3), 0.2), "heavy_women", "ADE"),
  kin_heavy_men = kin_model(above("bmi", c(2, 4), 0.5), "heavy_men", "ACE"),
  kin_heavy_older_women = kin_model(above("bmi", c(6, 8), 0.05), "heavy_older_women", "AE"),
  kin_heavy_older_men = kin_model(above("wt", c(7, 9), 0.3), "heavy_older_men", "CE"),
  kin_tall_women = kin_model(above("ht", c(1, 3), 0.1), "tall_women", "ACE"),
  kin_tall_older_women = kin_model(above("ht", c(6, 8), 0.4), "tall_older_women", "ACE"),
  kin_yes_no = kin_model(split_at(simulated, 0), "simulated_kin_yes_no", "ACE"),
  kin_measured_ace = kin_model(simulated, "simulated_kin", "ACE", FALSE),
  kin_measured_ade = kin_model(simulated, "simulated_kin", "ADE", FALSE),
  kin_no_twins = kin_model(no_twins, "simulated_no_twins", "ACE", FALSE),
  kin_cousins = kin_model(cousins, "simulated_cousins", "ACE", FALSE),
  kin_with_gaps = kin_model(with_gaps, "simulated_kin_with_gaps", "ADE", FALSE),
  kin_rare = kin_model(rare, "simulated_kin_rare", "ACE"),
  kin_adoptees = kin_model(adoptees, "simulated_adoptees", "AE"),
  kin_ridges = kin_model(ridges, "finger_ridges", "AE", FALSE)
), "kin", "OpenMx")
