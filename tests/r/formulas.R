# Formulas: the fit, coefficients and predictions of lm, and the terms that a formula stands for.
source("tests/r/cases.R")

fitted_case <- function(table, formula, ...) {
  rows <- load_table(table)
  options <- list(...)
  mass <- if (length(options)) rows[[options$weights]] else rep(1, nrow(rows))
  # The tables reach Python as text, where a factor has no order of its own.
  rows[] <- lapply(rows, function(column) if (is.factor(column)) as.character(column) else column)
  model <- do.call(lm, list(as.formula(formula), rows, weights = mass))
  y <- model.response(model.frame(model))
  w <- weights(model)
  r2 <- 1 - sum(w * resid(model)^2) / sum(w * (y - weighted.mean(y, w))^2)
  expected <- list(
    n = nobs(model), r2 = r2, adj_r2 = summary(model)$adj.r.squared,
    terms = I(attr(terms(model), "term.labels")), coefficients = as.list(coef(model)),
    first_rows = unname(suppressWarnings(head(predict(model, rows), 5)))
  )
  found <- case(table, formula, NA, expected, list(default = 1e-9))
  if (length(options)) found$options <- options
  found
}

# An interaction enters with what its margins lack. Then each term's gain in R² is averaged over
# every order of entry.
lmg_case <- function(table, formula) {
  model <- lm(as.formula(formula), load_table(table))
  columns <- model.matrix(model)
  y <- model.response(model.frame(model))
  labels <- attr(terms(model), "term.labels")
  has <- attr(terms(model), "factors") > 0
  blocks <- lapply(seq_along(labels), function(k) {
    margins <- setdiff(which(apply(has, 2, function(other) all(has[, k] >= other))), k)
    own <- columns[, model$assign == k, drop = FALSE]
    qr.resid(qr(columns[, model$assign %in% c(0, margins), drop = FALSE]), own)
  })
  explained <- function(some) if (length(some)) summary(lm(y ~ do.call(cbind, blocks[some])))$r.squared else 0
  count <- length(labels)
  lmg <- sapply(seq_len(count), function(k) {
    others <- setdiff(seq_len(count), k)
    sum(sapply(seq_len(2^(count - 1)) - 1, function(bits) {
      some <- others[bitwAnd(bits, 2^(seq_along(others) - 1)) > 0]
      (explained(c(some, k)) - explained(some)) / (count * choose(count - 1, length(some)))
    }))
  })
  expected <- list(r2 = summary(model)$r.squared, lmg = as.list(setNames(lmg, labels)))
  case(table, formula, NA, expected, list(default = 1e-9))
}

invisible(Sys.setlocale("LC_COLLATE", "C"))
save_cases(list(
  formula_slid = fitted_case("carData::SLID", "log(wages) ~ education*age + sex + language"),
  formula_moore = fitted_case("carData::Moore", "conformity ~ fcategory*partner.status"),
  formula_prestige = fitted_case("carData::Prestige", "prestige ~ (log2(income) + education)*type"),
  formula_salaries = fitted_case("carData::Salaries", "log10(salary) ~ (rank + discipline + yrs.service)^2"),
  formula_teeth = fitted_case("datasets::ToothGrowth", "len ~ supp*factor(dose)"),
  formula_cars = fitted_case("datasets::cars", "sqrt(dist) ~ poly(speed, 3)"),
  formula_cars_raw = fitted_case("datasets::cars", "dist ~ poly(speed, degree = 2, raw = TRUE)"),
  formula_mtcars = fitted_case("datasets::mtcars", "1/mpg ~ scale(wt)*scale(log(hp)) + I(disp^2/1e+05) + factor(cyl)"),
  formula_mtcars_empty = fitted_case("datasets::mtcars", "mpg ~ factor(cyl)*factor(gear)"),
  formula_mtcars_weighted = fitted_case("datasets::mtcars", "mpg ~ poly(wt, 2)*poly(hp, 2)", weights = "carb"),
  formula_iris = fitted_case("datasets::iris", "Sepal.Length ~ Species/Petal.Length + Species:poly(Sepal.Width, 2)"),
  formula_iris_origin = fitted_case("datasets::iris", "Sepal.Length ~ 0 + Species + Species:Petal.Width"),
  formula_iris_tests = fitted_case("datasets::iris", "Petal.Width ~ I(Species == \"setosa\")*Sepal.Width + I(Sepal.Length > 6)"),
  formula_npk = fitted_case("datasets::npk", "yield ~ factor(N)*factor(P)*factor(K) - factor(N):factor(P):factor(K) + factor(block)"),
  formula_breaks = fitted_case("datasets::warpbreaks", "log(breaks) ~ wool + tension %in% wool"),
  formula_trees = fitted_case("datasets::trees", "Volume^(1/3) ~ I(Girth - mean(Girth)):exp(-Height/100) + pmax(Girth - 12, 0)"),
  formula_ozone = fitted_case("datasets::airquality", "log(Ozone) ~ Solar.R + Wind*Temp + sin(2*pi*Month/12)"),
  formula_swiss = fitted_case("datasets::swiss", "Fertility ~ (. - Examination)^2"),
  formula_chicks = fitted_case("datasets::ChickWeight", "log(weight) ~ poly(Time, 2)*factor(Diet)"),
  formula_lmg_prestige = lmg_case("carData::Prestige", "prestige ~ log(income)*type + education*women"),
  formula_lmg_salaries = lmg_case("carData::Salaries", "log(salary) ~ discipline*sex*yrs.service"),
  formula_lmg_cars = lmg_case("datasets::mtcars", "mpg ~ poly(wt, 2)*factor(am) + hp")
), "formulas", "carData")
