# Removes the lines of the survey in which ptxrun departs from a GPU, as docs/reference/curand.md describes.

# The rest of MTGP32's batch, after a change to or from the legacy ordering.
/^sequences of MTGP32/,/^sequences of MT19937/ {
  /ordering 103/,/uniform double/d
  /uniform, 100:/,/uniform, 90000:/d
}

# What follows the first launch of a graph that leaves some of Philox's subsequences unused.
/^graphs of Philox/,/^graphs of Sobol32/ {
  /^  seeded/ { n; n; N; d; }
  /^  Poisson/ { n; n; d; }
}
