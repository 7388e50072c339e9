# Marginal and conditional R² of lme4's fits, with fixed terms, slopes and yes/no outcomes.
source("tests/r/cases.R")

# Nakagawa and Schielzeth's variances, with Johnson's mean over the rows for slopes.
shares <- function(model, residual) {
  fixed <- var(c(lme4::getME(model, "X") %*% lme4::fixef(model)))
  spread <- lme4::getME(model, "Lambdat") %*% lme4::getME(model, "Zt")
  random <- sum(spread^2) / ncol(spread) * sigma(model)^2
  total <- fixed + random + residual
  list(marginal = fixed / total, conditional = (fixed + random) / total)
}

# That formula is checked against performance on some of the models.
checked <- function(expected, model) {
  theirs <- suppressWarnings(performance::r2_nakagawa(model))
  stopifnot(abs(c(theirs$R2_marginal, theirs$R2_conditional) - unlist(expected)) < 1e-6)
}

linear <- function(table, formula, x, ..., check = FALSE) {
  control <- lme4::lmerControl(
    "bobyqa", optCtrl = list(rhoend = 1e-10, maxfun = 1e5), check.conv.singular = "ignore"
  )
  model <- lme4::lmer(formula, load_table(table), control = control)
  expected <- shares(model, sigma(model)^2)
  if (check) checked(expected, model)
  variances <- as.data.frame(lme4::VarCorr(model))
  expected$effects <- I(sort(variances$vcov[variances$grp != "Residual"]))
  case(table, all.vars(formula)[1], I(x), expected, list(default = 1e-5, effects = 1e-3), list(...))
}

logistic <- function(table, formula, x, ..., points = 1, check = FALSE) {
  control <- lme4::glmerControl(
    "bobyqa", tolPwrss = 1e-11, optCtrl = list(maxfun = 1e5), check.conv.singular = "ignore"
  )
  model <- lme4::glmer(formula, load_table(table), binomial, control, nAGQ = points)
  expected <- shares(model, pi^2 / 3)
  if (check) checked(expected, model)
  expected$quadrature <- points > 1
  case(table, all.vars(formula)[1], I(x), expected, list(default = 2e-4), list(...))
}

# Where glmer stops short of the peak.
by_tmb <- function(table, formula, x, ...) {
  found <- performance::r2_nakagawa(glmmTMB::glmmTMB(formula, load_table(table), binomial))
  expected <- list(
    marginal = unname(found$R2_marginal), conditional = unname(found$R2_conditional),
    quadrature = FALSE
  )
  case(table, all.vars(formula)[1], I(x), expected, list(default = 2e-4), list(...))
}

save_cases(list(
  slopes_sleepstudy = linear(
    "lme4::sleepstudy", Reaction ~ Days + (Days | Subject), "Subject",
    slopes = "Days | Subject", check = TRUE
  ),
  slopes_uncorrelated = linear(
    "lme4::sleepstudy", Reaction ~ Days + (Days || Subject), "Subject", slopes = "Days || Subject"
  ),
  slopes_exam = linear(
    "mlmRev::Exam", normexam ~ standLRT + sex + (standLRT | school), "school",
    fixed = c("standLRT", "sex"), slopes = "standLRT", check = TRUE
  ),
  slopes_interaction = linear(
    "nlme::Orthodont", distance ~ age * Sex + (age | Subject), "Subject",
    fixed = c("age", "Sex", "age:Sex"), slopes = "age", check = TRUE
  ),
  slopes_of_a_category = linear(
    "nlme::Machines", score ~ Machine + (Machine | Worker), "Worker", slopes = "Machine"
  ),
  slopes_chicks = linear(
    "datasets::ChickWeight", weight ~ Time + Time:Diet + (Time | Chick), "Chick",
    fixed = c("Time", "Time:Diet"), slopes = "Time", categorical = "Diet"
  ),
  slopes_nested = linear(
    "nlme::Oats", yield ~ nitro + (nitro | Block) + (1 | Block:Variety),
    c("Block", "Block:Variety"), slopes = "nitro | Block"
  ),
  slopes_at_two_levels = linear(
    "mlmRev::egsingle", math ~ year + (year | childid) + (year | schoolid),
    c("childid", "schoolid"), slopes = c("year | childid", "year | schoolid")
  ),
  slopes_crossed = linear(
    "mlmRev::ScotsSec", attain ~ verbal * sex + (verbal | primary) + (1 | second),
    c("primary", "second"), fixed = c("verbal", "sex", "verbal:sex"), slopes = "verbal | primary"
  ),
  slopes_alone = linear(
    "lme4::sleepstudy", Reaction ~ Days + (0 + Days | Subject), "Subject", slopes = "0 + Days"
  ),
  slopes_alone_of_a_category = linear(
    "nlme::Machines", score ~ Machine + (0 + Machine | Worker), "Worker", slopes = "0 + Machine"
  ),
  slopes_alone_nested = linear(
    "mlmRev::egsingle", math ~ year + (1 | childid) + (0 + year | schoolid),
    c("childid", "schoolid"), slopes = "0 + year | schoolid"
  ),
  slopes_none = linear(
    "lme4::cake", angle ~ recipe * temp + (1 | recipe:replicate), "recipe:replicate",
    fixed = c("recipe", "temp", "recipe:temp"), check = TRUE
  ),
  latent_verbagg = logistic(
    "lme4::VerbAgg", r2 ~ Anger + Gender + btype + (1 | id) + (1 | item), c("id", "item"),
    fixed = c("Anger", "Gender", "btype"), check = TRUE
  ),
  latent_cbpp = logistic(
    "lme4::cbpp", cbind(incidence, size - incidence) ~ period + (1 | herd), "herd",
    fixed = "period", trials = "size", categorical = "period"
  ),
  latent_contraception = logistic(
    "mlmRev::Contraception", use ~ age + urban + livch + (1 | district), "district",
    fixed = c("age", "urban", "livch"), categorical = "livch", check = TRUE
  ),
  latent_slopes = logistic(
    "mlmRev::Contraception", use ~ age + urban + (urban | district), "district",
    fixed = c("age", "urban"), slopes = "urban"
  ),
  latent_bacteria = by_tmb(
    "MASS::bacteria", y ~ trt + week + (1 | ID), "ID", fixed = c("trt", "week")
  ),
  latent_prenatal = logistic(
    "mlmRev::guPrenat", prenat ~ indig + (1 | cluster), "cluster", fixed = "indig"
  ),
  latent_immunisation = logistic(
    "mlmRev::guImmun", immun ~ kid2p + rural + (1 | mom), "mom",
    fixed = c("kid2p", "rural"), points = 25
  ),
  latent_situations = logistic(
    "lme4::VerbAgg", r2 ~ situ * mode + (1 | item), "item", fixed = c("situ", "mode", "situ:mode")
  ),
  latent_wheeze = logistic(
    "geepack::ohio", resp ~ age + smoke + (1 | id), "id", fixed = c("age", "smoke"), points = 25
  ),
  latent_hearing = logistic(
    "MASS::OME", cbind(Correct, Trials - Correct) ~ scale(Loud) + Noise + (1 | ID), "ID",
    fixed = c("Loud", "Noise"), trials = "Trials"
  ),
  latent_respiratory = logistic(
    "geepack::respiratory", outcome ~ treat + baseline + (1 | center:id), "center:id",
    fixed = c("treat", "baseline"), points = 25
  ),
  latent_nested = logistic(
    "mlmRev::Exam", sex ~ standLRT + (1 | vr) + (1 | vr:intake), c("vr", "vr:intake"),
    fixed = "standLRT"
  )
), "mixed_effects", c("lme4", "glmmTMB", "performance"))
