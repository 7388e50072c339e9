# The rows that the F test of a linear model needs for a power, by pwr.
source("tests/r/cases.R")

rows_for <- function(share, predictors, power, alpha = 0.05) {
  f2 <- share / (1 - share)
  v <- ceiling(pwr::pwr.f2.test(u = predictors, f2 = f2, sig.level = alpha, power = power)$v)
  expected <- list(
    n = predictors + v + 1,
    power = pwr::pwr.f2.test(u = predictors, v = v, f2 = f2, sig.level = alpha)$power
  )
  options <- list(share = share, predictors = predictors, power = power, alpha = alpha)
  # R sums the noncentral series to 1e-9.
  case(NA, NA, NA, expected, list(default = 1e-8), options)
}

save_cases(list(
  plan_three_predictors = rows_for(0.06, 3, 0.8),
  plan_one_predictor = rows_for(0.09, 1, 0.8),
  plan_cohens_medium = rows_for(0.15 / 1.15, 5, 0.8),
  plan_small_share = rows_for(0.01, 2, 0.9),
  plan_large_share = rows_for(0.5, 1, 0.8),
  plan_very_large_share = rows_for(0.9, 4, 0.95),
  plan_many_predictors = rows_for(0.2, 100, 0.8),
  plan_even_odds = rows_for(0.1, 6, 0.5),
  plan_strict_level = rows_for(0.25, 10, 0.99, 0.001),
  plan_lenient_level = rows_for(0.04, 2, 0.7, 0.1),
  plan_genome_wide = rows_for(0.001, 1, 0.8, 5e-8),
  plan_tiny_share = rows_for(0.0001, 20, 0.8, 0.01)
), "plan", "pwr")
