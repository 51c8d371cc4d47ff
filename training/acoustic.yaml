# The default recipe with all refinements of section 3.2 of Sperber et al. (2017).
noise:
  kind: acoustic
  tau: 0.05
  position_distribution: short-words
  edit_proportions: [5, 1, 1]
