# Reads one R expression a line, and prints its value as one line of JSON. Rows count from 0.
suppressPackageStartupMessages({
  library(cluster)
  library(mclust)
})

json <- function(x) {
  wrap <- function(open, parts, close) paste0(open, paste(parts, collapse = ","), close)
  if (is.list(x)) return(wrap("{", sprintf('"%s":%s', names(x), sapply(x, json)), "}"))
  if (is.matrix(x)) return(wrap("[", apply(x, 1, json), "]"))
  text <- if (is.character(x)) sprintf('"%s"', x) else sprintf("%.17g", as.double(x))
  if (length(x) == 1) text else wrap("[", text, "]")
}

read <- function(name) read.csv(paste0(name, ".csv"), na.strings = "", stringsAsFactors = TRUE)

versions <- function() {
  of <- function(name) sprintf("R %s, %s %s", getRversion(), name, packageVersion(name))
  list(cluster = of("cluster"), mclust = of("mclust"))
}

medoids <- function(x, k, ...) {
  between <- if (inherits(x, "dist")) x else daisy(x, ...)
  n <- attr(between, "Size")
  built <- pam(x, k, ..., do.swap = FALSE)
  fit <- pam(x, k, ..., variant = "original")
  list(
    built = built$id.med - 1, built_cost = built$objective[["build"]] * n,
    medoids = fit$id.med - 1, cost = fit$objective[["swap"]] * n,
    labels = fit$clustering - 1, silhouettes = silhouette(fit$clustering, between)[, 3]
  )
}

# R numbers a row -1, -2, ... and a merge 1, 2, ...; SciPy's merges go on from the rows.
hierarchy <- function(fit) {
  tree <- as.hclust(fit)
  parts <- ifelse(tree$merge < 0, -tree$merge, tree$merge + length(tree$order)) - 1
  list(merges = parts, heights = tree$height, coefficient = c(fit$dc, fit$ac))
}

# hclust's centroid and median methods work on squared distances.
centres <- function(x, method) {
  tree <- hclust(dist(x)^2, method)
  tree$height <- sqrt(tree$height)
  hierarchy(tree)[1:2]
}

# The start is an M step on PAM's clusters. With noise, that starts as the outermost tenth.
mixture <- function(x, model, k, noise) {
  x <- as.matrix(x)
  labels <- pam(x, k)$clustering - 1
  if (noise) labels[rank(-rowSums(x^2)) <= nrow(x) / 10] <- -1
  density <- if (noise) 1 / prod(apply(x, 2, function(column) diff(range(column))))
  z <- unmap(ifelse(labels < 0, k, labels))
  grouped <- labels >= 0
  start <- mstep(data = x[grouped, ], modelName = model, z = z[grouped, 1:k])$parameters
  if (noise) {
    start$pro <- colMeans(z)
    start$Vinv <- density
  }
  describe <- function(p) list(
    weights = p$pro, means = t(p$mean), covariances = t(matrix(p$variance$sigma, ncol = k))
  )
  first <- estep(data = x, modelName = model, parameters = start)
  control <- emControl(tol = c(1e-15, 1e-15), itmax = c(1e5, 1e5))
  fit <- me(data = x, modelName = model, z = first$z, Vinv = density, control = control)
  best <- map(fit$z)
  list(
    start = describe(start), start_log_likelihood = first$loglik,
    end = describe(fit$parameters), log_likelihood = fit$loglik,
    bic = -bic(model, fit$loglik, nrow(x), ncol(x), k, noise = noise),
    labels = ifelse(best > k, -1, best - 1)
  )
}

for (line in readLines("stdin")) cat(json(eval(parse(text = line))), "\n")
