# Writes table.csv, and formulas.tsv with what lm() makes of formulas drawn from the grammar.
# Run it in this folder: Rscript formulas.R [COUNT [SEED]]
settings <- as.integer(c(commandArgs(TRUE), NA, NA))
set.seed(1)
n <- 160
table <- data.frame(
  x = round(runif(n, 0.5, 4), 2), z = round(rnorm(n), 2), w = round(rnorm(n), 2),
  a = sample(c("p", "q", "r"), n, TRUE), b = sample(c("u", "v"), n, TRUE),
  k = sample(c(2, 10, 30), n, TRUE), wet = runif(n) < 0.5
)
table$y <- round(with(table, x * (z > 0) + (a == "q") * w + wet + rnorm(n)), 2)
write.csv(table, "table.csv", row.names = FALSE, quote = FALSE)

set.seed(if (is.na(settings[2])) 1 else settings[2])
atoms <- c(
  rep(c("x", "z", "w", "a", "b", "wet"), 3), "factor(k)", "log(x)", "I(x^2)", "I(z > 0)",
  "I(x > 2 & w < 0)", "I(!wet | z > 1)", "I(a == 'q')", "I((b != 'u') * x)", "I(wet * w)",
  "poly(w, 2, raw = TRUE)", "scale(z)", "I(scale(x)^2)", "cut(w, 3)", "cut(z, c(-Inf, 0, 0.5, Inf))",
  "cut(x, c(1, 2, 3.5), right = FALSE)", "ifelse(z > 0, x, 0)", "ifelse(w > 0, 'up', 'down')",
  "factor(x > 3)", "factor(floor(x))"
)
draw <- function(depth) {
  if (depth == 0 || runif(1) < 0.2) return(sample(atoms, 1))
  left <- draw(depth - 1)
  right <- draw(depth - 1)
  text <- switch(sample(c(1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8), 1),
    paste(left, "+", right), paste0(left, ":", right), paste0(left, "*", right),
    paste0(left, "/", right), paste(left, "+", right, "-", sample(atoms, 1)),
    paste0("(", left, " + ", right, ")^2"), paste(left, sample(c("- 1", "+ 0", "+ 1", "- 0"), 1)),
    paste(sample(c("0 +", "-1 +", "1 +"), 1), left)
  )
  if (runif(1) < 0.6) paste0("(", text, ")") else text
}
formulas <- c(
  "y ~ x:I(z > 0)", "y ~ x:wet", "y ~ I(z > 0) - 1", "y ~ (a - 1):x", "y ~ a/(x - 1)",
  "y ~ 0 + wet + a", "y ~ offset(x)", "y ~ a + offset(x) + offset(2 * w)", "scale(y) ~ .", "wet ~ x",
  replicate(if (is.na(settings[1])) 400 else settings[1], paste0(
    "y ~ ", draw(sample(3, 1)), if (runif(1) < 0.1) " + offset(log(x))"
  ))
)
probe <- sin(seq_len(n))
rows <- lapply(unique(formulas), function(text) {
  fit <- tryCatch(lm(as.formula(text), table), error = function(error) NULL)
  if (is.null(fit) || length(coef(fit)) > 60) return(NULL)
  kept <- as.integer(rownames(model.frame(fit)))
  # R also drops the rows that lack a variable which the formula only removes.
  if (length(kept) < n && !any(grepl("right = FALSE", names(coef(fit))))) return(NULL)
  data.frame(
    formula = text, rows = length(kept), columns = length(coef(fit)), rank = fit$rank,
    squares = sprintf("%.11g", sum(resid(fit)^2)), probe = sprintf("%.11g", sum(probe[kept] * fitted(fit)))
  )
})
write.table(do.call(rbind, rows), "formulas.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
