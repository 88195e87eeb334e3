# Writes inference.tsv: what R and its sandwich package make of table.csv.
library(sandwich)
table <- read.csv("table.csv")
plain <- lm(y ~ x * a + poly(z, 2, raw = TRUE) + wet, table)
weighted <- update(plain, weights = x)
errors <- function(covariance) sqrt(diag(covariance))
wald <- function(covariance, at) coef(plain)[at] %*% solve(covariance[at, at], coef(plain)[at]) / length(at)
# Type II: each term against the model without the interactions that contain it.
gain <- function(smaller, larger) {
  fits <- lapply(c(smaller, larger), function(change) update(plain, change))
  -diff(sapply(fits, deviance)) / diff(sapply(fits, `[[`, "rank")) / sigma(plain)^2
}
contrast <- c(0, 2, 1, -1, 0, 0, 0, 0, 0)
values <- list(
  hc1 = errors(vcovHC(plain, "HC1")), hc3 = errors(vcovHC(plain, "HC3")),
  weighted_hc3 = errors(vcovHC(weighted, "HC3")), cluster = errors(vcovCL(plain, ~w)),
  two_clusters = errors(vcovCL(weighted, ~ w + x)),
  newey_west = errors(NeweyWest(plain, lag = 3, prewhite = FALSE, adjust = FALSE)),
  terms = c(gain(. ~ . - x:a - x, . ~ . - x:a), gain(. ~ . - x:a - a, . ~ . - x:a), drop1(plain, test = "F")$F[-1]),
  robust_f = c(wald(vcovHC(plain, "HC3"), 8:9), wald(vcovHC(plain, "HC3"), 2:9)),
  criteria = c(AIC(plain), BIC(plain), AIC(weighted), BIC(weighted)),
  contrast = c(sum(contrast * coef(plain)) - 1, sqrt(contrast %*% vcov(plain) %*% contrast),
               sqrt(contrast %*% vcovHC(plain, "HC3") %*% contrast)),
  standardised = rstandard(weighted)[1:12], leverages = hatvalues(weighted)[1:12],
  cooks_distances = cooks.distance(weighted)[1:12]
)
writeLines(paste(names(values), sapply(values, function(v) paste(sprintf("%.12g", v), collapse = "\t")), sep = "\t"), "inference.tsv")
