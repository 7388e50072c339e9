# Factorial, repeated-measures and mixed designs. Subjects with a missing cell are left out, as afex
# leaves them, except in the last case.
source("tests/r/cases.R")
options(contrasts = c("contr.sum", "contr.poly"))

effect_sizes <- function(model) {
  size <- function(measure, ...) {
    found <- suppressMessages(measure(model, ci = NULL, verbose = FALSE, ...))
    setNames(found[[ncol(found)]], found$Parameter)
  }
  list(
    eta_squared = size(effectsize::eta_squared, partial = FALSE),
    partial_eta_squared = size(effectsize::eta_squared),
    generalized_eta_squared = size(effectsize::eta_squared, generalized = TRUE),
    omega_squared = size(effectsize::omega_squared, partial = FALSE),
    partial_omega_squared = size(effectsize::omega_squared)
  )
}

# `columns` puts the names within a term in varshare's order.
by_term <- function(tests, sizes, columns) {
  rows <- lapply(rownames(tests), function(term) {
    c(as.list(tests[term, ]), lapply(sizes, function(size) size[[term]]))
  })
  setNames(rows, sapply(strsplit(rownames(tests), ":"), function(names) {
    paste(intersect(columns, names), collapse = ":")
  }))
}

prepared <- function(table, y, factors, given) {
  factors <- unique(factors)
  rows <- na.omit(load_table(table)[c(y, factors, given)])
  rows[factors] <- lapply(rows[factors], function(column) factor(as.character(column)))
  rows
}

between <- function(table, y, x, given = NULL, ss_type = 3) {
  formula <- reformulate(c(given, paste(x, collapse = "*")), y)
  model <- car::Anova(lm(formula, prepared(table, y, x, given)), type = ss_type)
  found <- model[!rownames(model) %in% c("(Intercept)", "Residuals"), ]
  tests <- data.frame(
    f = found$`F value`, df = found$Df, error_df = model["Residuals", "Df"],
    p_value = found$`Pr(>F)`, row.names = rownames(found)
  )
  options <- c(list(ss_type = ss_type), if (length(given)) list(given = I(given)))
  case(table, y, I(x), by_term(tests, effect_sizes(model), c(given, x)), list(default = 1e-9), options)
}

repeated <- function(table, y, subject, within, groups = NULL, given = NULL, ss_type = 3) {
  rows <- prepared(table, y, c(subject, within, groups), given)
  rows$unit <- interaction(rows[subject], drop = TRUE)
  cells <- tapply(interaction(rows[within]), rows$unit, function(met) length(unique(met)))
  rows <- droplevels(rows[rows$unit %in% names(cells)[cells == max(cells)], ])
  for (name in given) rows[[name]] <- rows[[name]] - mean(tapply(rows[[name]], rows$unit, mean))
  model <- suppressWarnings(suppressMessages(afex::aov_ez(
    "unit", y, rows, between = groups, within = within, covariate = given, type = ss_type,
    factorize = FALSE, fun_aggregate = mean
  )))
  found <- suppressWarnings(anova(model, correction = "none"))
  corrected <- model$anova_table
  tests <- data.frame(
    f = found$F, df = found$`num Df`, error_df = found$`den Df`,
    uncorrected_p_value = found$`Pr(>F)`, p_value = corrected$`Pr(>F)`, row.names = rownames(found)
  )
  # car makes no correction where a term has more contrasts than there are subjects to spare.
  tests$p_value[model$Anova$singular[rownames(found)]] <- NA
  options <- list(subject = I(subject), ss_type = ss_type, incomplete = "drop")
  options <- c(options, if (length(given)) list(given = I(given)))
  expected <- by_term(tests, suppressWarnings(effect_sizes(model)), c(given, groups, within))
  case(table, y, I(c(groups, within)), expected, list(default = 1e-9), options)
}

# The mixed model for repeated measures: each cell's mean and standard error, by REML.
unstructured <- function() {
  rows <- load_table("nlme::Orthodont")[-c(4, 7, 8, 18, 31, 32, 45, 68, 75, 76, 93, 102), ]
  rows$visit <- rows$age / 2 - 3
  fit <- nlme::gls(
    distance ~ 0 + factor(age):Sex, rows, nlme::corSymm(form = ~ visit | Subject),
    nlme::varIdent(form = ~ 1 | age), control = nlme::glsControl(tolerance = 1e-10, msTol = 1e-12)
  )
  table <- save_table(rows[c("distance", "age", "Subject", "Sex")], "orthodont_gaps")
  expected <- list(means = unname(coef(fit)), f = anova(fit, L = c(1, 1, 1, 1, -1, -1, -1, -1))$`F-value`)
  case(table, "distance", I(c("Sex", "age")), expected, list(default = 1e-4), list(subject = "Subject"))
}

save_cases(list(
  between_toothgrowth = between("datasets::ToothGrowth", "len", c("supp", "dose")),
  between_moore = between("carData::Moore", "conformity", c("fcategory", "partner.status")),
  between_moore_2 = between("carData::Moore", "conformity", c("fcategory", "partner.status"), ss_type = 2),
  between_warpbreaks = between("datasets::warpbreaks", "breaks", c("wool", "tension")),
  between_genotype = between("MASS::genotype", "Wt", c("Litter", "Mother")),
  between_anorexia = between("MASS::anorexia", "Postwt", "Treat", "Prewt"),
  between_mtcars = between("datasets::mtcars", "mpg", c("cyl", "am"), c("wt", "hp")),
  between_salaries = between("carData::Salaries", "salary", c("rank", "discipline", "sex"), "yrs.service"),
  between_adler = between("carData::Adler", "rating", c("instruction", "expectation")),
  between_quine_empty_cells = between("MASS::quine", "Days", c("Eth", "Age", "Lrn"), ss_type = 2),
  between_prestige = between("carData::Prestige", "prestige", "type", c("education", "income"), 2),
  between_oats_blocks = between("MASS::oats", "Y", c("V", "N"), "B"),

  within_sleep = repeated("datasets::sleep", "extra", "ID", "group"),
  within_sleepstudy = repeated("lme4::sleepstudy", "Reaction", "Subject", "Days"),
  within_indometh = repeated("datasets::Indometh", "conc", "Subject", "time"),
  within_loblolly = repeated("datasets::Loblolly", "height", "Seed", "age"),
  within_ergostool = repeated("nlme::ergoStool", "effort", "Subject", "Type"),
  within_machines_repeats = repeated("nlme::Machines", "score", "Worker", "Machine"),
  within_oats = repeated("MASS::oats", "Y", "B", c("V", "N")),
  within_penicillin = repeated("lme4::Penicillin", "diameter", "plate", "sample"),
  within_orange = repeated("datasets::Orange", "circumference", "Tree", "age"),
  within_oxboys = repeated("nlme::Oxboys", "height", "Subject", "Occasion"),
  within_epil_covariates = repeated("MASS::epil", "y", "subject", "period", given = c("base", "age")),

  mixed_orthodont = repeated("nlme::Orthodont", "distance", "Subject", "age", "Sex"),
  mixed_orthodont_2 = repeated("nlme::Orthodont", "distance", "Subject", "age", "Sex", ss_type = 2),
  mixed_oats_split_plot = repeated("MASS::oats", "Y", c("B", "V"), "N", "V"),
  mixed_chickweight_gaps = repeated("datasets::ChickWeight", "weight", "Chick", "Time", "Diet"),
  mixed_bodyweight = repeated("nlme::BodyWeight", "weight", "Rat", "Time", "Diet"),
  mixed_cake = repeated("lme4::cake", "angle", c("recipe", "replicate"), "temperature", "recipe"),
  mixed_sitka = repeated("MASS::Sitka", "size", "tree", "Time", "treat"),
  mixed_epil_covariates = repeated("MASS::epil", "y", "subject", "period", "trt", c("base", "age")),
  mixed_epil_covariate_2 = repeated("MASS::epil", "y", "subject", "period", "trt", "base", 2),
  mixed_obrien_kaiser = repeated("carData::OBrienKaiserLong", "score", "id", c("phase", "hour"), c("treatment", "gender")),
  mixed_obrien_kaiser_2 = repeated("carData::OBrienKaiserLong", "score", "id", c("phase", "hour"), c("treatment", "gender"), ss_type = 2),

  unstructured_orthodont = unstructured()
), "anova", c("afex", "car", "effectsize", "nlme"))
