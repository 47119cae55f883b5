"""The race's cases, named GROUP/OP DETAILS.

table/   the 36 histogram cases of PyTorch pull request 97090
more/    large cases of every op
bins/    histograms of millions of bins
vocabulary/  histograms of skewed tokens
narrow/  segments of one to four columns
spread/  histograms of equal size and bins, on differently distributed data
shapes/  further shapes from applications, and awkward ones
small/   cases that are bound by launches and host time
"""

from . import accuracy, concat, gather, histogram, scores, segment, softmax

CASES = (
    histogram.CASES
    | segment.CASES
    | concat.CASES
    | accuracy.CASES
    | scores.CASES
    | softmax.CASES
    | gather.CASES
)
