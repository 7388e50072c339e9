# The fixed effects of lmer and glmer, and their standard errors.
source("tests/r/cases.R")

# Levels go in sorted order, and their columns get names such as 'Sex[Male]'.
in_brackets <- function(column) {
  labels <- sort(unique(column), method = "radix")
  factor(column, labels, sprintf("[%s]", labels))
}

# `points` are those of glmer's quadrature. Without any, the model is linear.
effects <- function(table, formula, given = NULL, categorical = NULL, points = 0) {
  rows <- load_table(table)
  for (name in names(rows)) {
    if (is.factor(rows[[name]])) rows[[name]] <- as.character(rows[[name]])
    if (is.character(rows[[name]]) || name %in% categorical) {
      rows[[name]] <- in_brackets(rows[[name]])
    }
  }
  whole <- as.formula(sub("~", paste(c("~ 1", given, ""), collapse = " + "), formula))
  search <- list(rhoend = 1e-10, maxfun = 1e5)
  model <- if (points == 0) {
    lme4::lmer(whole, rows, control = lme4::lmerControl("bobyqa", optCtrl = search))
  } else {
    control <- lme4::glmerControl("bobyqa", tolPwrss = 1e-12, optCtrl = search)
    lme4::glmer(whole, rows, binomial, control, nAGQ = points)
  }
  figures <- coef(summary(model))[-1, , drop = FALSE]
  rownames(figures) <- gsub("\\)([0-9])", ")[\\1]", rownames(figures))
  figures <- figures[!sub("\\[.*", "", rownames(figures)) %in% given, , drop = FALSE]
  named <- function(column) setNames(as.list(figures[, column]), rownames(figures))
  options <- Filter(Negate(is.null), list(given = given, categorical = categorical))
  # In standard errors. Both programs find glmer's curvature by differences.
  tolerance <- list(default = if (points == 0) 1e-4 else 0.02)
  case(table, formula, NA, list(coefficients = named(1), errors = named(2)), tolerance, options)
}

save_cases(list(
  effects_sleep = effects("lme4::sleepstudy", "Reaction ~ Days + (Days | Subject)"),
  effects_growth = effects("nlme::Orthodont", "distance ~ age * Sex + (age | Subject)"),
  effects_cake = effects(
    "lme4::cake", "angle ~ recipe * temp + (1 | recipe:replicate)", categorical = "temp"
  ),
  effects_curves = effects(
    "datasets::ChickWeight", "weight ~ poly(Time, 2) * Diet + (1 | Chick)", categorical = "Diet"
  ),
  effects_own_slopes = effects(
    "datasets::ChickWeight", "log(weight) ~ Time:Diet + I(Time^2) + (1 | Chick)",
    categorical = "Diet"
  ),
  effects_nested = effects(
    "nlme::Oats", "yield ~ Variety + Variety:nitro + (1 | Block) + (1 | Block:Variety)"
  ),
  effects_crossed = effects(
    "mlmRev::ScotsSec", "attain ~ verbal * social * sex + (1 | primary) + (1 | second)"
  ),
  effects_given = effects(
    "mlmRev::Exam", "normexam ~ standLRT + sex + (1 | school)", given = c("schgend", "schavg")
  ),
  effects_herds = effects(
    "lme4::cbpp", "cbind(incidence, size - incidence) ~ period + (1 | herd)",
    categorical = "period", points = 1
  ),
  effects_contraception = effects(
    "mlmRev::Contraception", "use ~ poly(age, 2) + urban + (urban | district)",
    given = "livch", categorical = "livch", points = 1
  ),
  effects_aggression = effects(
    "lme4::VerbAgg", "r2 ~ Gender * btype + (1 | id) + (1 | item)", points = 1
  ),
  effects_wheeze = effects("geepack::ohio", "resp ~ age * smoke + (1 | id)", points = 25),
  effects_immunisation = effects(
    "mlmRev::guImmun", "immun ~ kid2p + rural + (1 | mom)", points = 25
  )
), "mixed_coefficients", "lme4")
