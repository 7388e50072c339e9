# What predictors add to categories: the within R², and sandwich standard errors.
source("tests/r/cases.R")

rows_of <- function(table, y, x, given, more) {
  name <- strsplit(table, "::", fixed = TRUE)[[1]]
  rows <- get(data(list = name[2], package = name[1], envir = environment()))
  rows <- na.omit(as.data.frame(rows)[unique(c(y, x, given, more))])
  rows[given] <- lapply(rows[given], function(column) factor(as.character(column)))
  rows
}

# lm with a dummy for every level.
by_lm <- function(rows, y, x, given, mass) {
  rows$mass <- mass
  base <- lm(reformulate(given, y), rows, weights = mass)
  full <- lm(reformulate(c(given, x), y), rows, weights = mass)
  list(model = full, left = deviance(base), rank = full$rank, base_rank = base$rank)
}

# Too many dummies for that: a sparse Cholesky factor takes them out first. Two connected factors.
by_matrix <- function(rows, y, x, given, mass) {
  z <- Matrix::sparse.model.matrix(reformulate(given), rows)
  v <- cbind(rows[[y]], model.matrix(reformulate(x), rows)[, -1, drop = FALSE])
  v <- v - as.matrix(z %*% Matrix::solve(Matrix::crossprod(z), Matrix::crossprod(z, v)))
  left <- setNames(as.data.frame(v), c(y, x))
  model <- lm(reformulate(x, y, intercept = FALSE), left)
  list(model = model, left = sum(v[, 1]^2), rank = ncol(z) + length(x), base_rank = ncol(z))
}

within <- function(table, y, x, given, cluster, weights = NULL, solve = by_lm) {
  rows <- rows_of(table, y, x, given, c(cluster, weights))
  n <- nrow(rows)
  mass <- if (is.null(weights)) rep(1, n) else rows[[weights]]
  fit <- solve(rows, y, x, given, mass)
  total <- sum(mass * (rows[[y]] - weighted.mean(rows[[y]], mass))^2)
  residual <- deviance(fit$model)
  errors <- function(covariance) as.list(sqrt(diag(covariance))[x])
  # As in fixest and reghdfe, a factor that lies within the clusters costs no degrees of freedom.
  inside <- function(f) all(tapply(rows[[cluster]], f, function(c) length(unique(c))) == 1)
  nested <- max(1, sapply(rows[given], function(f) nlevels(f) * inside(f)))
  clustered <- sandwich::vcovCL(fit$model, factor(rows[[cluster]]), type = "HC0", cadjust = TRUE)
  expected <- list(
    n = n, df = n - fit$rank, share = (fit$left - residual) / total,
    given_share = 1 - fit$left / total, within_share = 1 - residual / fit$left,
    within_adjusted = 1 - residual / fit$left * (n - fit$base_rank) / (n - fit$rank),
    coefficients = as.list(coef(fit$model)[x]),
    robust = errors(sandwich::sandwich(fit$model) * n / (n - fit$rank)),
    clustered = errors(clustered * (n - 1) / (n - fit$rank + nested - 1))
  )
  options <- list(given = I(given), cluster = cluster)
  options$weights <- weights
  case(table, y, I(x), expected, list(default = 1e-8), options)
}

# Every coefficient of a plain fit, with sandwich's own factors.
plain <- function(table, y, x, cluster) {
  rows <- rows_of(table, y, x, character(), cluster)
  model <- lm(reformulate(x, y), rows)
  expected <- list(
    terms = names(coef(model)), coefficients = unname(coef(model)),
    robust = unname(sqrt(diag(sandwich::vcovHC(model, type = "HC1")))),
    clustered = unname(sqrt(diag(sandwich::vcovCL(model, rows[[cluster]], type = "HC1"))))
  )
  case(table, y, I(x), expected, list(default = 1e-8), list(cluster = cluster))
}

save_cases(list(
  beyond_sleep = within("lme4::sleepstudy", "Reaction", "Days", "Subject", "Subject"),
  beyond_lectures = within("lme4::InstEval", "y", "service", c("s", "d"), "s", solve = by_matrix),
  beyond_grunfeld = within("plm::Grunfeld", "inv", c("value", "capital"), c("firm", "year"), "firm"),
  beyond_states = within("plm::Produc", "gsp", c("pcap", "emp", "unemp"), c("state", "year"), "region"),
  beyond_firms = within("plm::EmplUK", "emp", c("wage", "capital"), c("firm", "year", "sector"), "firm"),
  beyond_cigarettes = within("plm::Cigar", "sales", c("price", "ndi"), c("state", "year"), "state", "pop"),
  beyond_men = within("plm::Males", "wage", "exper", c("nr", "industry", "occupation"), "nr"),
  beyond_crime = within("plm::Crime", "crmrte", c("prbarr", "polpc"), c("county", "year"), "year"),
  beyond_guns = within("AER::Guns", "violent", c("prisoners", "income"), c("state", "year"), "state", "population"),
  beyond_schools = within("mlmRev::ScotsSec", "attain", c("verbal", "social"), c("primary", "second"), "second"),
  errors_chicks = plain("datasets::ChickWeight", "weight", c("Time", "Diet"), "Chick"),
  errors_salaries = plain("carData::Salaries", "salary", c("discipline", "yrs.service", "sex"), "yrs.since.phd")
), "within", c("sandwich", "Matrix"))
