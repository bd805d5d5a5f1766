# Writes the JSON files of this folder: the figures that the tests compare with.
#
# Needs R with FactoMineR, psych, GPArotation, jsonlite and missMDA, which Debian lacks. On Debian 12, from the repository
# root, with scikit-learn installed:
#
#   apt-get install r-base-core r-cran-factominer r-cran-psych r-cran-jsonlite \
#     r-cran-gparotation r-cran-mice r-cran-doparallel r-cran-mvtnorm
#   conda_prefix=$(mktemp -d)/missmda
#   micromamba create -y -p "$conda_prefix" -c conda-forge --no-deps r-missmda=1.20
#   wine=$(python -c 'import sklearn; print(sklearn.__path__[0])')/datasets/data/wine_data.csv
#   R_LIBS="$conda_prefix/lib/R/library" Rscript tests/reference/make_figures.R "$wine" tests/reference
#
# Another build of R or BLAS changes the last digits, and varimax_6 by up to 1e-7: rounding decides at which
# step stats::varimax stops.

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) != 2) stop("usage: Rscript make_figures.R WINE_DATA_CSV OUTPUT_FOLDER")
output_folder <- arguments[2]

# The file's first line holds counts and class names, not column names.
wine <- read.csv(arguments[1], header = FALSE, skip = 1)
wine[[14]] <- factor(wine[[14]])
active <- as.matrix(wine[1:11])
without_magnesium <- active[, -5]

prcomp_figures <- function(standardize) {
  fit <- prcomp(active, scale. = standardize, rank. = 3)
  list(sdev = fit$sdev, rotation = fit$rotation, scores = fit$x[1:10, ])
}

factominer_figures <- function(...) {
  fit <- FactoMineR::PCA(wine, ncp = 3, quanti.sup = 12:13, quali.sup = 14, graph = FALSE, ...)
  list(
    eigenvalue = fit$eig[, 1], percent = fit$eig[, 2], cumulative_percent = fit$eig[, 3],
    var.cor = fit$var$cor, var.cos2 = fit$var$cos2, var.contrib = fit$var$contrib,
    ind.coord = fit$ind$coord[1:10, ], ind.cos2 = fit$ind$cos2[1:10, ], ind.contrib = fit$ind$contrib[1:10, ],
    quanti.sup.cor = fit$quanti.sup$cor,
    quali.sup.coord = fit$quali.sup$coord, quali.sup.v.test = fit$quali.sup$v.test
  )
}

unrotated_loadings <- function(table, kept, standardize = TRUE) {
  fit <- prcomp(table, scale. = standardize, rank. = kept)
  fit$rotation %*% diag(fit$sdev[1:kept])
}

# stats::varimax stops when its criterion stalls, which leaves about half of the digits unconverged.
pairwise_varimax <- function(loadings) {
  row_lengths <- sqrt(rowSums(loadings^2))
  rotated <- loadings / row_lengths
  for (pass in 1:1000) {
    largest_angle <- 0
    for (pair in combn(ncol(rotated), 2, simplify = FALSE)) {
      squares <- complex(real = rotated[, pair[1]], imaginary = rotated[, pair[2]])^2
      angle <- Arg(sum((squares - mean(squares))^2)) / 4
      rotated[, pair] <- rotated[, pair] %*% rbind(c(cos(angle), -sin(angle)), c(sin(angle), cos(angle)))
      largest_angle <- max(largest_angle, abs(angle))
    }
    if (largest_angle < 1e-15) return(rotated * row_lengths)
  }
  stop("the pairwise varimax did not converge")
}

tight_varimax <- function(loadings) unclass(varimax(loadings, eps = 1e-16)$loadings)

imputed_values <- function(standardize) {
  # The tests count cells row by row, and R counts them column by column: hence the transposes.
  blanks <- seq(1, length(active), by = 7)
  holed <- t(replace(t(active), blanks, NA))
  # Unscaled, it takes more than 10,000 rounds to converge.
  fit <- missMDA::imputePCA(holed, ncp = 3, scale = standardize, threshold = 1e-22, maxiter = 1e5)
  t(fit$completeObs)[blanks[1:12]]
}

# jsonlite's own layouts are a single line, or a line for each row of a matrix.
one_key_per_line <- function(value, indent = "") {
  if (!is.list(value)) return(jsonlite::toJSON(value, digits = I(15), auto_unbox = TRUE))
  deeper <- paste0(indent, " ")
  lines <- sprintf('%s"%s": %s', deeper, names(value), sapply(value, one_key_per_line, deeper))
  paste0("{\n", paste(lines, collapse = ",\n"), "\n", indent, "}")
}

versioned <- function(package) paste(package, packageVersion(package))

write_figures <- function(file_name, description, figures) {
  origin <- paste(
    "Written by make_figures.R in R", getRversion(), "from the first 11 columns of the UCI wine data, as",
    "scikit-learn ships it. Matrices are lists of rows; order and signs are R's.", description
  )
  writeLines(one_key_per_line(c(origin = origin, figures)), file.path(output_folder, file_name))
}

dir.create(output_folder, showWarnings = FALSE, recursive = TRUE)

write_figures("prcomp.json", "From prcomp; rotation keeps the first 3 components.", list(
  scaled = prcomp_figures(TRUE)[c("sdev", "rotation")],
  unscaled = prcomp_figures(FALSE)[c("sdev", "rotation")]
))

write_figures(
  "factominer.json",
  paste(
    "From", versioned("FactoMineR"), "(PCA) and prcomp. The last two columns and the class are",
    "supplementary. First 3 components, first 10 rows. The weighted run has row weights 1, 2, ... 178."
  ),
  list(
    factominer = factominer_figures(),
    factominer_unscaled = factominer_figures(scale.unit = FALSE),
    factominer_weighted = factominer_figures(row.w = seq_len(nrow(wine))),
    prcomp_scaled = prcomp_figures(TRUE),
    prcomp_unscaled = prcomp_figures(FALSE)
  )
)

weighted_columns <- function(standardize) {
  fit <- FactoMineR::PCA(active, standardize, ncp = 3, col.w = seq_len(ncol(active)) / 4, graph = FALSE)
  list(eigenvalue = fit$eig[, 1], var.cor = fit$var$cor, var.contrib = fit$var$contrib, ind.coord = fit$ind$coord[1:10, ])
}

write_figures(
  "column_weights.json",
  paste("From", versioned("FactoMineR"), "(PCA), with col.w = 1/4, 2/4, ... 11/4. First 3 components, first 10 rows."),
  list(scaled = weighted_columns(TRUE), unscaled = weighted_columns(FALSE))
)

three_loadings <- factominer_figures()$var.cor
stats_promax <- promax(three_loadings, m = 4)
psych_varimax <- psych::principal(active, 3, rotate = "varimax")
kmo <- psych::KMO(active)
bartlett <- psych::cortest.bartlett(cor(active), n = nrow(active))

write_figures(
  "diagnostics.json",
  paste(
    versioned("psych"), "gave kmo, bartlett and, with principal, psych_scores (first 10 rows),",
    "psych_loadings and psych_promax_variances. stats::promax, which stops early, gave promax and",
    "promax_correlations. stats::varimax (eps 1e-16) gave varimax_6 and varimax_unscaled_without_magnesium.",
    "varimax_converged is Kaiser's pairwise method, written in the script and run to machine precision.",
    versioned("missMDA"), "gave imputed: the first 12 values that imputePCA(ncp=3, threshold=1e-22) fills,",
    "row by row, with every seventh value blanked."
  ),
  list(
    varimax_converged = pairwise_varimax(three_loadings),
    promax = unclass(stats_promax$loadings),
    promax_correlations = solve(crossprod(stats_promax$rotmat)),
    psych_scores = psych_varimax$scores[1:10, ],
    psych_loadings = unclass(psych_varimax$loadings),
    varimax_6 = tight_varimax(unrotated_loadings(active, 6)),
    varimax_unscaled_without_magnesium = tight_varimax(unrotated_loadings(without_magnesium, 3, FALSE)),
    psych_promax_variances = psych::principal(active, 3, rotate = "promax")$Vaccounted["SS loadings", ],
    kmo = list(overall = kmo$MSA, per_variable = kmo$MSAi),
    bartlett = list(chisq = bartlett$chisq, df = bartlett$df, p_value = bartlett$p.value),
    imputed = list(scaled = imputed_values(TRUE), unscaled = imputed_values(FALSE))
  )
)

holed <- t(replace(t(active), seq(1, length(active), by = 7), NA))
placed <- FactoMineR::PCA(wine, ncp = 3, ind.sup = seq(5, 175, by = 10), quanti.sup = 12:13, quali.sup = 14, graph = FALSE)

converged_oblimin <- function(kept) {
  fit <- GPArotation::oblimin(unrotated_loadings(active, kept), normalize = TRUE, eps = 1e-7, maxit = 1e5)
  stopifnot(fit$convergence)
  list(pattern = unclass(fit$loadings), correlations = fit$Phi, structure = unclass(fit$loadings) %*% fit$Phi)
}

write_figures(
  "surveys.json",
  paste(
    "The pairwise eigenvalues are those of cor and cov(use = 'pairwise.complete.obs'), with every seventh value",
    "blanked, row by row.", versioned("FactoMineR"), "gave placed, with rows 5, 15, ... 175, the last two columns and",
    "the class supplementary, and weighted_eta2, with row weights 1, 2, ... 178.", versioned("GPArotation"),
    "gave oblimin, normalized, of 2, 3 and 5 components."
  ),
  list(
    pairwise = list(
      scaled = eigen(cor(holed, use = "pairwise.complete.obs"))$values,
      unscaled = eigen(cov(holed[, -5], use = "pairwise.complete.obs"))$values
    ),
    placed = list(
      eigenvalue = placed$eig[, 1], var.cor = placed$var$cor, ind.sup.coord = placed$ind.sup$coord,
      quanti.sup.cor = placed$quanti.sup$cor, quali.sup.coord = placed$quali.sup$coord, eta2 = placed$quali.sup$eta2
    ),
    weighted_eta2 = FactoMineR::PCA(wine[-(12:13)], ncp = 3, quali.sup = 12, row.w = 1:178, graph = FALSE)$quali.sup$eta2,
    oblimin = list(`2` = converged_oblimin(2), `3` = converged_oblimin(3), `5` = converged_oblimin(5))
  )
)

mixed <- data.frame(
  wine[2:6], class = paste0("c", wine[[14]]), strong = ifelse(wine[[1]] > 13, "yes", "no"),
  tone = ifelse(wine[[11]] > 1.05, "t3", ifelse(wine[[11]] > 0.8, "t2", "t1")), stringsAsFactors = TRUE
)
new_rows <- seq(5, 175, by = 10)

famd_figures <- function(...) {
  fit <- FactoMineR::FAMD(mixed[-new_rows, ], ncp = 10, graph = FALSE, ...)
  three <- function(table) unname(table[, 1:3])
  list(
    eigenvalue = fit$eig[, 1], percent = fit$eig[, 2], ind.coord = three(fit$ind$coord[1:10, ]),
    ind.cos2 = three(fit$ind$cos2[1:10, ]), ind.contrib = three(fit$ind$contrib[1:10, ]),
    eta2 = three(fit$var$coord), var.contrib = three(fit$var$contrib), quanti.coord = three(fit$quanti.var$coord),
    category.coord = three(fit$quali.var$coord), category.contrib = three(fit$quali.var$contrib),
    category.v.test = three(fit$quali.var$v.test), new.coord = three(predict(fit, mixed[new_rows, ])$coord)
  )
}

mca_figures <- function(...) {
  fit <- FactoMineR::MCA(mixed[-new_rows, 6:8], ncp = 3, graph = FALSE, ...)
  list(
    eigenvalue = fit$eig[, 1], percent = fit$eig[, 2], ind.coord = fit$ind$coord[1:10, ],
    ind.cos2 = fit$ind$cos2[1:10, ], ind.contrib = fit$ind$contrib[1:10, ], eta2 = fit$var$eta2,
    category.coord = fit$var$coord, category.contrib = fit$var$contrib, category.v.test = fit$var$v.test,
    new.coord = predict(fit, mixed[new_rows, 6:8])$coord
  )
}

few_pairs <- holed[seq(1, 178, by = 15), ]
contradictory <- cor(few_pairs, use = "pairwise.complete.obs")
plain_oblimin <- GPArotation::oblimin(unrotated_loadings(active, 3), eps = 1e-8, maxit = 1e5)

write_figures(
  "mixed.json",
  paste(
    versioned("FactoMineR"), "gave famd, of columns 2 to 6, the class, and cuts of columns 1 and 11; and mca, of those",
    "three. Rows 5, 15, ... 175 are new rows, and the weighted runs have the weights 1, 2, ... 160.", versioned("psych"),
    "gave smoothed, by cor.smooth of the pairwise correlations of every 15th row with every seventh value blanked;",
    "spearman, by principal; and psych_oblimin.", versioned("GPArotation"), "gave oblimin, not normalized."
  ),
  list(
    famd = famd_figures(), famd_weighted = famd_figures(row.w = 1:160),
    mca = mca_figures(), mca_weighted = mca_figures(row.w = 1:160),
    smallest = min(eigen(contradictory)$values), smoothed = suppressWarnings(psych::cor.smooth(contradictory)),
    spearman = unclass(psych::principal(cor(active, method = "spearman"), 3, rotate = "none")$loadings),
    spearman_pairwise = eigen(cor(holed, use = "pairwise.complete.obs", method = "spearman"))$values,
    oblimin = unclass(plain_oblimin$loadings),
    psych_oblimin = unclass(psych::principal(active, 3, rotate = "oblimin")$loadings)
  )
)
