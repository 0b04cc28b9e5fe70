# How many values fall in each of some bins. A bin holds its lower edge, and the last its upper too.

- op: histc(Tensor input, int bins=100, float min=0, float max=0) -> Tensor
  doc: The counts in equal bins from `min` to `max`, or over all the data if those two are equal.
  shape: histc
  kernel: histc
  widen_half: true
  variants: [function, method, out]
  gradient: none

- op: _bin_edges(Tensor input, int bins, float? low, float? high) -> Tensor
  doc: The edges of equal bins from `low` to `high`, which by default are the extremes of the data.
  shape: bin_edges
  kernel: bin_edges
  gradient: none

- op: _histogram(Tensor input, Tensor[] edges, Tensor? weight, bool density) -> Tensor
  doc: The weight of the points, whose coordinates are the last dimension, in each cell of a grid.
  shape: histogram
  kernel: histogram
  gradient: none
